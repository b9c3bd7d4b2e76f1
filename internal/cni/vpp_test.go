package cni

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/vishvananda/netlink"

	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/host"
	"sixlane.dev/sixlane/internal/nodeapi"
)

func TestAMemifsVethOnlyShowsItsAddresses(t *testing.T) {
	n, pod := boot(t, t.TempDir(), succeed), newNamespace(t)
	onVPP, memif := withTenants("192.168.0.0/16"), grant("blue", "memif1", "192.168.0.1", "0.0.0.0/0")
	onVPP.VPPMTUs, memif.Memif = map[string]int{"blue": 8856}, &dataplane.Memif{QueueSize: 512}
	must(t, n.join(sandbox("a"), pod, onVPP, memif, grant("red", "eth2", "10.1.0.1")))
	expectLinks(t, pod, map[string]string{"192.168.0.9": "eth0", "192.168.0.9 from 192.168.0.1": "eth0", "192.0.2.1": "eth0", "10.3.0.1": "eth2"})
	must(t, host.InNamespace(pod, func() error {
		for name, want := range map[string]string{"memif1": "8856 192.168.0.1/32", "eth2": "1356 10.1.0.1/32"} {
			link, err := netlink.LinkByName(name)
			if err != nil {
				return err
			}
			addresses, err := (&net.Interface{Index: link.Attrs().Index}).Addrs()
			if got := fmt.Sprint(link.Attrs().MTU, " ", addresses[0]); err != nil || got != want {
				t.Errorf("%s has %s, want %s: %v", name, got, want, err)
			}
		}
		return nil
	}))

	must(t, n.do(n.Collect)) // as a new agent would
	if end := n.Attachments()[1].End; end.Name != "memif1" || end.Netns == "" || *end.Memif != *memif.Memif {
		t.Errorf("the pod's end is %+v", end)
	}
}

func TestAFaultOfOneInterfaceFailsOnlyItsPod(t *testing.T) {
	n := boot(t, t.TempDir(), func() error {
		return errors.Join(dataplane.InterfaceError{Link: nodeapi.LinkName("a", "eth1"), Err: errors.New("no queue")})
	})
	err := n.join(sandbox("a"), newNamespace(t), withTenants(), grant("blue", "eth1", "10.1.0.1"))
	if err == nil || !strings.Contains(err.Error(), "for interface eth1: no queue") {
		t.Errorf("got %v", err)
	}
	n.expect(t, 0)
	must(t, n.join(sandbox("b"), newNamespace(t), withTenants(), grant("blue", "eth1", "10.1.0.1")))
	n.expect(t, 2)
}
