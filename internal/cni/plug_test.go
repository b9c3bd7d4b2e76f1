package cni

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/cidr"
	"sixlane.dev/sixlane/internal/host"
	"sixlane.dev/sixlane/internal/ipam"
)

// function returns the terms under which the pod is a hop.
func function(mode v1alpha1.HopMode, in string) Terms {
	with := withTenants()
	for i, name := range []string{in, "out"} {
		lease := ipam.Lease{Holder: ipam.Holder{Interface: name}, Pod: "default/web", Plug: &ipam.Plug{
			Port: fmt.Sprint("hop/", i), MAC: [6]byte{2, 0, 0, 0, 0, byte(i)}, MTU: 1324, Mode: mode, Partner: []string{"out", in}[i],
		}}
		if mode == v1alpha1.ModeRoute {
			lease.Addresses = cidr.ParseAddresses([]string{fmt.Sprint("172.16.1.", 2+i)})
			lease.Plug.OnLink = cidr.Parse([]string{[]string{"172.16.1.0/24", "172.16.1.1/32"}[i]})
		}
		with.Plugs = append(with.Plugs, lease)
	}
	return with
}

func (n node) replug(t *testing.T, terms Terms) (changed bool) {
	t.Helper()
	must(t, n.do(func() (err error) {
		changed, err = n.Replug(terms, true)
		return errors.Join(err, n.Reroute(terms))
	}))
	return changed
}

func expectInterfaces(t *testing.T, pod *os.File, want string) {
	t.Helper()
	var names []string
	must(t, host.InNamespace(pod, func() error {
		interfaces, err := net.Interfaces()
		for _, iface := range interfaces {
			names = append(names, iface.Name)
		}
		return err
	}))
	if got := strings.Join(names, " "); got != want {
		t.Errorf("the pod has %s, want %s", got, want)
	}
}

func TestARunningPodGainsAndLosesAChainsInterfaces(t *testing.T) {
	n, pod, routing := boot(t, t.TempDir(), succeed), newNamespace(t), function(v1alpha1.ModeRoute, "in")
	if n.replug(t, routing) {
		t.Error("a pod with no sandbox has been changed")
	}
	must(t, n.join(sandbox("a"), pod, withTenants()))
	n.replug(t, routing)
	expectLinks(t, pod, map[string]string{"172.16.1.9": "in", "172.16.1.1": "out", "192.0.2.1 from 172.16.1.3": "out", "192.0.2.1": "eth0"})
	if plugs := n.Plugs(); !plugs["hop/0"].Done || !plugs["hop/1"].Done || n.replug(t, routing) || len(n.Attachments()) != 1 {
		t.Errorf("the plugs are %v, and the attachments %v", plugs, n.Attachments())
	}

	n.replug(t, function(v1alpha1.ModeBridge, "in"))
	expectInterfaces(t, pod, "lo eth0 in br-in out")
	n.replug(t, withTenants())
	expectInterfaces(t, pod, "lo eth0")
	n.expect(t, 1)

	n.replug(t, routing)
	must(t, n.do(func() error { return n.Del(sandbox("a")) }))
	n.expect(t, 0)
}

func TestAnInterfaceThatCannotBeMadeSaysWhyAndLeavesNothing(t *testing.T) {
	var failure error
	n, pod := boot(t, t.TempDir(), func() error { return failure }), newNamespace(t)
	must(t, n.join(sandbox("a"), pod, withTenants(), grant("blue", "eth1", "10.1.0.1")))
	clashing := function(v1alpha1.ModeBare, "eth1")
	failure = errors.New("the table is full")
	n.replug(t, clashing)
	if plugs := n.Plugs(); !strings.Contains(plugs["hop/0"].Problem, "it has an interface eth1 already") || !strings.Contains(plugs["hop/1"].Problem, "the table is full") {
		t.Errorf("the plugs are %v", plugs)
	}
	n.expect(t, 2)

	failure = nil
	n.replug(t, clashing)
	expectInterfaces(t, pod, "lo eth0 eth1 out")

	// Under another name it does not wait for a retry.
	must(t, n.do(func() error { _, err := n.Replug(function(v1alpha1.ModeBare, "in"), false); return err }))
	expectInterfaces(t, pod, "lo eth0 eth1 out in")
}
