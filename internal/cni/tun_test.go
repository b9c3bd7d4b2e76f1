package cni

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/vishvananda/netlink"

	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/host"
	"sixlane.dev/sixlane/internal/nodeapi"
)

// withTuns has VPP serve the default network and blue.
func withTuns(refusal error) Terms {
	with := withTenants("192.168.0.0/16")
	with.VPPMTUs, with.WantsTuns = map[string]int{"": 8856, "blue": 8856}, func() (bool, error) { return refusal == nil, refusal }
	return with
}

// expectKinds compares all of a pod's interfaces that are up, and counts the others.
func expectKinds(t *testing.T, pod *os.File, want string) {
	t.Helper()
	up, down := map[string]string{}, 0
	must(t, host.InNamespace(pod, func() error {
		links, err := netlink.LinkList()
		for _, link := range links {
			if attrs := link.Attrs(); attrs.Flags&net.FlagUp != 0 {
				up[attrs.Name] = fmt.Sprint(link.Type(), "/", attrs.MTU)
			} else if strings.HasPrefix(attrs.Name, nodeapi.LinkPrefix) || strings.HasPrefix(attrs.Name, "eth") {
				down++
			}
		}
		return err
	}))
	if got := fmt.Sprint(up, " and ", down, " down"); got != want {
		t.Errorf("the pod has %s, want %s", got, want)
	}
}

func TestWhichInterfacesAreTuns(t *testing.T) {
	n, pod, limitedPod := boot(t, t.TempDir(), succeed), newNamespace(t), newNamespace(t)
	memif, withMAC := grant("blue", "memif1", "192.168.0.2"), grant("blue", "eth3", "192.168.0.3")
	memif.Memif, withMAC.MAC = &dataplane.Memif{}, net.HardwareAddr{2, 0, 0, 0, 0, 1}
	must(t, n.join(sandbox("a"), pod, withTuns(nil), grant("blue", "eth1", "192.168.0.1"), grant("red", "eth2", "10.1.0.1"), withMAC, memif))
	expectKinds(t, pod, "map[eth0:tuntap/8856 eth1:tuntap/8856 eth2:veth/1356 eth3:veth/8856 memif1:veth/8856] and 2 down")
	expectLinks(t, pod, map[string]string{"192.0.2.1": "eth0", "2001:db8::1": "eth0", "192.168.0.9": "eth1"})

	limited := sandbox("b")
	limited.LimitsIngress = true
	must(t, n.join(limited, limitedPod, withTuns(nil), grant("blue", "eth1", "192.168.0.4")))
	expectKinds(t, limitedPod, "map[eth0:veth/8856 eth1:tuntap/8856] and 1 down")
}

func TestATunIsRememberedCheckedAndDeleted(t *testing.T) {
	n, pod := boot(t, t.TempDir(), succeed), newNamespace(t)
	must(t, n.join(sandbox("a"), pod, withTuns(nil)))
	must(t, n.do(n.Collect)) // as a new agent would
	if end := n.Attachments()[0].End; !end.Tun || end.Name != "eth0" {
		t.Errorf("the pod's end is %+v", end)
	}
	must(t, n.do(func() error {
		_, err := n.Check(sandbox("a"), pod)
		return errors.Join(err, n.Del(sandbox("a")))
	}))
	expectKinds(t, pod, "map[] and 0 down")
	n.expect(t, 0)
}

func TestATunThatFailsLeavesNothingAndTakesNothing(t *testing.T) {
	for want, test := range map[string]struct{ program, refusal error }{
		"no queue": {program: errors.New("no queue")}, "no vhost-net": {refusal: errors.New("no vhost-net")},
	} {
		n, pod := boot(t, t.TempDir(), func() error { return test.program }), newNamespace(t)
		if err := n.join(sandbox("a"), pod, withTuns(test.refusal)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
		expectKinds(t, pod, "map[] and 0 down")
		n.expect(t, 0)
	}

	n, pod := boot(t, t.TempDir(), succeed), newNamespace(t)
	must(t, n.join(sandbox("a"), pod, withTuns(nil)))
	if err := n.join(sandbox("b"), pod, withTuns(nil)); !errors.Is(err, errNameTaken) {
		t.Errorf("got %v", err)
	}
	expectKinds(t, pod, "map[eth0:tuntap/8856] and 1 down")
	n.expect(t, 1)
}
