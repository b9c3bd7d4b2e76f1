package cni

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"
	"testing"

	"github.com/containernetworking/cni/pkg/types"
	"github.com/vishvananda/netlink"

	"sixlane.dev/sixlane/internal/cidr"
	"sixlane.dev/sixlane/internal/host"
	"sixlane.dev/sixlane/internal/nodeapi"
)

func grant(network, link, address string, routes ...string) Grant {
	return Grant{Number: 1, Join: nodeapi.Join{Network: network, Interface: link, Addresses: cidr.ParseAddresses([]string{address}), Routes: cidr.Parse(routes)}}
}

func withTenants(blue ...string) Terms {
	with := terms
	with.PodRanges, with.ServiceRanges = cidr.Parse([]string{"10.244.0.0/16"}), cidr.Parse([]string{"10.96.0.0/16"})
	with.Tenants = map[string][]netip.Prefix{"blue": cidr.Parse(blue), "red": cidr.Parse([]string{"10.0.0.0/8"})}
	return with
}

func (n node) join(s nodeapi.Sandbox, pod *os.File, terms Terms, grants ...Grant) error {
	s.Netns = fmt.Sprint("/proc/self/fd/", pod.Fd())
	return n.do(func() error {
		_, err := n.Add(s, pod, terms, grants...)
		return err
	})
}

// expectLinks asks a pod's kernel by which interface it would send, for each "DESTINATION" or "DESTINATION from SOURCE".
func expectLinks(t *testing.T, pod *os.File, want map[string]string) {
	t.Helper()
	for query, link := range want {
		to, from, _ := strings.Cut(query, " from ")
		must(t, host.InNamespace(pod, func() error {
			routes, err := netlink.RouteGetWithOptions(net.ParseIP(to), &netlink.RouteGetOptions{SrcAddr: net.ParseIP(from)})
			if err != nil {
				return err
			}
			got, err := net.InterfaceByIndex(routes[0].LinkIndex)
			if err == nil && got.Name != link {
				t.Errorf("%s leaves by %s, want %s", query, got.Name, link)
			}
			return err
		}))
	}
}

func TestWhichInterfaceAPodSendsBy(t *testing.T) {
	n, pod := boot(t, t.TempDir(), succeed), newNamespace(t)
	must(t, n.join(sandbox("a"), pod, withTenants("10.244.0.0/16"),
		grant("blue", "eth1", "10.244.9.1"), grant("blue", "eth2", "10.244.9.2", "172.16.0.0/12"), grant("red", "eth3", "10.1.0.1", "0.0.0.0/0", "::/0")))
	expectLinks(t, pod, map[string]string{
		"10.244.5.5": "eth1", "10.244.5.5 from 10.244.9.2": "eth2", "10.244.5.5 from 10.244.1.2": "eth0", "172.16.0.1": "eth2",
		"10.96.0.10": "eth0", "10.3.0.1": "eth3", "192.0.2.1": "eth3", "192.0.2.1 from 10.244.1.2": "eth0", "2001:db8::1": "eth0",
	})
	must(t, n.do(func() error { _, err := n.Check(sandbox("a"), pod); return err }))

	must(t, n.do(func() error { return n.Reroute(withTenants("10.96.0.77/32")) }))
	expectLinks(t, pod, map[string]string{"10.96.0.77": "eth1", "10.244.5.5": "eth0"})
	must(t, n.do(func() error { return n.Reroute(terms) })) // the networks are gone, and their traffic must not go elsewhere
	expectLinks(t, pod, map[string]string{"10.96.0.77": "eth1"})

	must(t, n.do(func() error {
		return n.GC(nodeapi.Survivors{Configuration: "sixlane", Attachments: []types.GCAttachment{{ContainerID: "a", IfName: "eth0"}}})
	}))
	n.expect(t, 4)
	must(t, n.do(func() error { return n.Del(sandbox("a")) }))
	n.expect(t, 0)
}

func TestAPodHasAllOfItsInterfacesOrNone(t *testing.T) {
	n, pod := boot(t, t.TempDir(), succeed), newNamespace(t)
	must(t, host.InNamespace(pod, func() error { return netlink.LinkAdd(&netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: "eth2"}}) }))
	err := n.join(sandbox("a"), pod, withTenants(), grant("blue", "eth1", "10.1.0.1"), grant("red", "eth2", "10.1.0.2"), grant("red", "eth3", "10.1.0.3"))
	if err == nil || !strings.Contains(err.Error(), "creating interface eth2: the sandbox already has") {
		t.Errorf("got %v", err)
	}
	n.expect(t, 0)
}

func TestATenantsAddressTakesNoneOfTheDefaultNetworks(t *testing.T) {
	n := boot(t, t.TempDir(), succeed)
	for pod := range 5 {
		must(t, n.join(sandbox(fmt.Sprint(pod)), newNamespace(t), withTenants(), grant("blue", "eth1", fmt.Sprint("10.244.1.", 6-pod))))
	}
	if used := n.pool.Used(terms.Blocks[0]); used != 5 {
		t.Errorf("the block has %d addresses in use", used)
	}
}
