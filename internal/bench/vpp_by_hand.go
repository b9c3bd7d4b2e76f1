package bench

import (
	"fmt"
	"net"
	"strings"

	"sixlane.dev/sixlane/internal/host"
)

// script is the textbook's way to the same packets, all in table 0. The node's address is an End SID, so the uplink has
// the next one.
func (v *vppNode) script() string {
	var script strings.Builder
	for i, p := range v.pods {
		link := fmt.Sprintf("memif%d/0", i+1)
		fmt.Fprintf(&script, "create memif socket id %d filename abstract:%s,netns_name=%s\n", i+1, p.End.Name, p.End.Netns)
		fmt.Fprintf(&script, "create interface memif socket-id %d id 0 hw-addr %s master\n", i+1, host.PeerMAC)
		fmt.Fprintf(&script, "set interface ip address %s 169.254.%d.1/32\n", link, i+1)
		fmt.Fprintf(&script, "set ip neighbor %s %s %s static no-fib-entry\n", link, p.address, net.HardwareAddr(p.MAC[:]))
		fmt.Fprintf(&script, "ip route add %[1]s/32 via %[1]s %[2]s\n", p.address, link)
		fmt.Fprintf(&script, "set interface state %s up\n", link)
		if !v.bare {
			fmt.Fprintf(&script, "set urpf ip4 rx strict %s\n", link)
		}
	}

	far := v.rig.peerOf(v.node)
	in, out := v.tunnelTo(v.node), v.tunnelTo(far)
	fmt.Fprintf(&script, "set interface ip address %s %s/64\n", uplink, in.Endpoint.Next())
	fmt.Fprintf(&script, "ip route add ::/0 via %s %s\n", v.gatewayIPv6().Addr(), uplink)
	fmt.Fprintf(&script, "set sr encaps source addr %s\n", in.Endpoint)
	fmt.Fprintf(&script, "sr policy add bsid 100::1 next %s next %s encap\n", out.Endpoint, out.SID)
	fmt.Fprintf(&script, "sr steer l3 %s via bsid 100::1\n", far.blockIPv4())
	fmt.Fprintf(&script, "sr localsid address %s behavior end\n", in.Endpoint)
	fmt.Fprintf(&script, "sr localsid address %s behavior end.dt4 0\n", in.SID)
	if !v.bare {
		fmt.Fprintf(&script, "set acl-plugin acl permit src %s/128 dst ::/0, permit src ::/0 dst ::/0 proto 58\n", out.Endpoint)
		fmt.Fprintf(&script, "set acl-plugin interface %s input acl 0\n", uplink)
	}
	return script.String()
}
