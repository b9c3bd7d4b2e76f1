package bench

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"strings"

	"github.com/vishvananda/netlink"
	"go4.org/netipx"
	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/internal/lab/capture"
)

const (
	flannelBridge = "cni0"
	flannelVTEP   = "flannel.1"
	vxlanOverhead = 50
	podRange      = "10.244.0.0/16"

	bridgeNetfilter = "/proc/sys/net/bridge"
)

// flannelRules are those of `flanneld --ip-masq`. The NAT rules turn conntrack on.
const flannelRules = `*nat
:FLANNEL-POSTRTG -
-A POSTROUTING -j FLANNEL-POSTRTG
-A FLANNEL-POSTRTG -m mark --mark 0x4000/0x4000 -j RETURN
-A FLANNEL-POSTRTG -s BLOCK -d RANGE -j RETURN
-A FLANNEL-POSTRTG -s RANGE -d BLOCK -j RETURN
-A FLANNEL-POSTRTG ! -s RANGE -d BLOCK -j RETURN
-A FLANNEL-POSTRTG -s RANGE ! -d 224.0.0.0/4 -j MASQUERADE --random-fully
-A FLANNEL-POSTRTG ! -s RANGE -d RANGE -j MASQUERADE --random-fully
COMMIT
*filter
:FLANNEL-FWD -
-A FORWARD -j FLANNEL-FWD
-A FLANNEL-FWD -s RANGE -j ACCEPT
-A FLANNEL-FWD -d RANGE -j ACCEPT
COMMIT
`

// installFlannel sets the kernel up as Flannel's VXLAN backend and the bridge plugin do.
func installFlannel(r *rig) error {
	// Loading it for the user would start filtering on all of the machine's own bridges.
	if _, err := os.Stat(bridgeNetfilter); err != nil {
		return errors.New("this variant needs br_netfilter, as Flannel does: run `modprobe br_netfilter`, or leave it out with --variants")
	}
	for _, n := range r.nodes {
		if err := r.plugPod(n); err != nil {
			return err
		}
		if err := n.do(
			addLink(&netlink.Bridge{LinkAttrs: linkAttrs(flannelBridge, r.podMTU)}),
			joinBridge(podPort, flannelBridge),
			onLink(podPort, func(port netlink.Link) error { return netlink.LinkSetHairpin(port, true) }),
			bringUp(flannelBridge, n.podGateway()),
			sysctl("bridge/bridge-nf-call-iptables", "1"),
			onLink(uplink, n.addVTEP),
			bringUp(flannelVTEP, netip.PrefixFrom(n.vtepAddress(), 32)),
			onLink(flannelVTEP, r.peerOf(n).reachThrough),
			n.loadFlannelRules,
		); err != nil {
			return err
		}
	}
	return nil
}

func (n *node) vtepAddress() netip.Addr   { return n.blockIPv4().Addr() }
func (n *node) vtepMAC() net.HardwareAddr { return net.HardwareAddr{0x02, 0, 0, 0, 0, byte(n.number)} }

func (n *node) addVTEP(over netlink.Link) error {
	attrs := linkAttrs(flannelVTEP, over.Attrs().MTU-vxlanOverhead)
	attrs.HardwareAddr = n.vtepMAC()
	return netlink.LinkAdd(&netlink.Vxlan{
		LinkAttrs: attrs, VxlanId: 1, Port: capture.LinuxVXLANPort, VtepDevIndex: over.Attrs().Index, SrcAddr: n.ipv4().Addr().AsSlice(),
	})
}

// reachThrough gives another node's VTEP what Flannel writes for each peer: a neighbour, an FDB entry and a route.
func (n *node) reachThrough(vtep netlink.Link) error {
	index := vtep.Attrs().Index
	return errors.Join(
		netlink.NeighSet(&netlink.Neigh{
			LinkIndex: index, State: netlink.NUD_PERMANENT, IP: n.vtepAddress().AsSlice(), HardwareAddr: n.vtepMAC(),
		}),
		netlink.NeighSet(&netlink.Neigh{
			LinkIndex: index, State: netlink.NUD_PERMANENT, IP: n.ipv4().Addr().AsSlice(), HardwareAddr: n.vtepMAC(),
			Family: unix.AF_BRIDGE, Flags: netlink.NTF_SELF,
		}),
		netlink.RouteAdd(&netlink.Route{
			LinkIndex: index, Dst: netipx.PrefixIPNet(n.blockIPv4()), Gw: n.vtepAddress().AsSlice(), Flags: int(netlink.FLAG_ONLINK),
		}),
	)
}

func (n *node) loadFlannelRules() error {
	rules := strings.NewReplacer("BLOCK", n.blockIPv4().String(), "RANGE", podRange).Replace(flannelRules)
	restore := exec.Command("iptables-restore")
	restore.Stdin = strings.NewReader(rules)
	if output, err := restore.CombinedOutput(); err != nil {
		return fmt.Errorf("loading Flannel's rules: %w: %s", err, bytes.TrimSpace(output))
	}
	return nil
}
