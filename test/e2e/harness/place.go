package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"testing"

	"github.com/safchain/ethtool"
	"github.com/vishvananda/netlink"

	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/lab/topology"
)

// Place is the network namespace of a host or of a pod.
type Place struct {
	// Name is as the lab knows it.
	Name      string
	Addresses []netip.Addr
	lab       *lab.Lab
}

// Host returns a node, a router or any other host of the topology.
func Host(t testing.TB, name string) Place {
	t.Helper()
	l := Lab(t)
	return Place{name, l.Topology.Addresses(name), l}
}

// Address returns the place's first address of a family.
func (p Place) Address(family Family) netip.Addr { return family.Pick(p.Addresses) }

// At returns the place's first address of a family, with a port.
func (p Place) At(family Family, port uint16) netip.AddrPort {
	return netip.AddrPortFrom(p.Address(family), port)
}

// Do calls f in the place. The sockets that f opens stay there; the goroutines that it starts do not.
func (p Place) Do(f func() error) error { return p.lab.Do(p.Name, f) }

// Try runs a program of this machine in the place, and returns its output. The error holds its complaints.
func (p Place) Try(program string, arguments ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*Patience)
	defer cancel()
	var complaints bytes.Buffer
	cmd := p.lab.Command(ctx, p.Name, program, arguments...)
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s %s, in %s: %w\n%s%s", program, strings.Join(arguments, " "), p.Name, err, output, &complaints)
	}
	return string(output), err
}

// Run is Try for a program that must succeed.
func (p Place) Run(t testing.TB, program string, arguments ...string) string {
	t.Helper()
	output, err := p.Try(program, arguments...)
	Must(t, err)
	return output
}

// Kubectl runs kubectl, which must succeed.
func Kubectl(t testing.TB, arguments ...string) string {
	t.Helper()
	return Host(t, topology.Master).Run(t, "kubectl", arguments...)
}

// Sixlane runs the operator's command, which must succeed.
func Sixlane(t testing.TB, arguments ...string) string {
	t.Helper()
	return Host(t, topology.Master).Run(t, "sixlane", arguments...)
}

// SixlaneJSON is Sixlane with -o json, decoded.
func SixlaneJSON[T any](t testing.TB, arguments ...string) (result T) {
	t.Helper()
	Must(t, json.Unmarshal([]byte(Sixlane(t, append(arguments, "-o", "json")...)), &result))
	return result
}

// Link describes one of the place's interfaces.
func (p Place) Link(t testing.TB, name string) (link netlink.Link) {
	t.Helper()
	Must(t, p.Do(func() (err error) {
		link, err = netlink.LinkByName(name)
		return err
	}))
	return link
}

// SetMTU changes an interface's MTU until the test ends.
func (p Place) SetMTU(t testing.TB, name string, mtu int) {
	t.Helper()
	link := p.Link(t, name)
	set := func(mtu int) { Must(t, p.Do(func() error { return netlink.LinkSetMTU(link, mtu) })) }
	before := link.Attrs().MTU
	set(mtu)
	t.Cleanup(func() { set(before) })
}

// SetFeatures turns an interface's offloads on or off, by ethtool's names, until the test ends.
func (p Place) SetFeatures(t testing.TB, link string, features map[string]bool) {
	t.Helper()
	var tool *ethtool.Ethtool
	Must(t, p.Do(func() (err error) {
		tool, err = ethtool.NewEthtool()
		return err
	}))
	t.Cleanup(tool.Close)
	all, err := tool.Features(link)
	Must(t, err)
	before := map[string]bool{}
	for name := range features {
		before[name] = all[name]
	}
	Must(t, tool.Change(link, features))
	t.Cleanup(func() { Must(t, tool.Change(link, before)) })
}

// SetSysctl changes one of the place's own settings, such as ipv4/conf/all/rp_filter, until the test ends.
func (p Place) SetSysctl(t testing.TB, name, value string) {
	t.Helper()
	path := "/proc/sys/net/" + name
	set := func(value []byte) { Must(t, p.Do(func() error { return os.WriteFile(path, value, 0) })) }
	var before []byte
	Must(t, p.Do(func() (err error) {
		before, err = os.ReadFile(path)
		return err
	}))
	set([]byte(value))
	t.Cleanup(func() { set(before) })
}
