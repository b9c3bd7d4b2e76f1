//go:build interop

package bgp

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"testing"

	"sixlane.dev/sixlane/test/e2e/harness"
)

// frr is FRR's bgpd on a router, with every node in its peer group "nodes". It installs no route.
type frr struct {
	router string
	asn    int64
}

// startFRR runs bgpd until the test ends. The lines are added to each address family.
func startFRR(t *testing.T, router string, asn int64, lines ...string) frr {
	t.Helper()
	requirePeer(t, "bgpd")
	f := frr{router, asn}
	config := []string{
		fmt.Sprint("router bgp ", asn),
		"bgp router-id " + routerIDOf(router),
		"no bgp ebgp-requires-policy",
		"no bgp network import-check",
		"bgp graceful-restart",
		"coalesce-time 0",
		"neighbor nodes peer-group",
		fmt.Sprint("neighbor nodes remote-as ", ourASN),
		fmt.Sprint("neighbor nodes update-source ", loopbackOf(router)),
		"neighbor nodes capability extended-nexthop",
		"neighbor nodes timers connect 1",
	}
	if asn != ourASN {
		config = append(config, "neighbor nodes ebgp-multihop")
	}
	for _, node := range harness.Nodes {
		config = append(config, fmt.Sprintf("neighbor %s peer-group nodes", addressOf(t, node)))
	}
	config = append(config, inEachFamily(append(lines, "neighbor nodes activate")...)...)

	startDaemon(t, "bgpd", f.command(t.Context(), t, "bgpd", "--no_kernel", "--user=root", "--group=root", "--vty_port=0",
		"--socket=/run/frr/zserv.api", "--log=stdout", "--config_file="+harness.WriteFile(t, "bgpd.conf", strings.Join(config, "\n")+"\n")))
	harness.Eventually(t, "bgpd", func() error {
		_, err := f.vtysh(t, "show bgp summary")
		return err
	})
	return f
}

func inFamily(family harness.Family, lines ...string) []string {
	lines = append([]string{fmt.Sprintf("address-family %s unicast", strings.ToLower(string(family)))}, lines...)
	return append(lines, "exit-address-family")
}

func inEachFamily(lines ...string) []string {
	return append(inFamily(harness.IPv4, lines...), inFamily(harness.IPv6, lines...)...)
}

// command runs one of FRR's programs among the router's own files, beside its zebra.
func (f frr) command(ctx context.Context, t *testing.T, program string, arguments ...string) *exec.Cmd {
	l := harness.Lab(t)
	cmd := l.NodeCommand(ctx, f.router, program, arguments...)
	cmd.Env = append(os.Environ(), "LD_LIBRARY_PATH="+l.Toolbox.FRRLibraries())
	return cmd
}

func (f frr) vtysh(t *testing.T, commands ...string) ([]byte, error) {
	return f.ask(t, "bgpd", commands...)
}

func (f frr) ask(t *testing.T, daemon string, commands ...string) ([]byte, error) {
	arguments := []string{"--daemon=" + daemon}
	for _, command := range commands {
		arguments = append(arguments, "--command="+command)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), harness.Patience)
	defer cancel()
	output, err := f.command(ctx, t, "vtysh", arguments...).CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("vtysh %q: %w: %s", commands, err, output)
	}
	return output, nil
}

// configure adds lines under "router bgp".
func (f frr) configure(t *testing.T, lines ...string) {
	t.Helper()
	_, err := f.vtysh(t, append([]string{"configure", fmt.Sprint("router bgp ", f.asn)}, lines...)...)
	harness.Must(t, err)
}

// announce originates prefixes, and returns what withdraws them.
func (f frr) announce(t *testing.T, prefixes ...netip.Prefix) (withdraw func()) {
	t.Helper()
	apply := func(verb string) {
		var lines []string
		for _, prefix := range prefixes {
			lines = append(lines, inFamily(harness.FamilyOf(prefix.Addr()), verb+" "+prefix.String())...)
		}
		f.configure(t, lines...)
	}
	apply("network")
	return func() { apply("no network") }
}

func show[T any](t *testing.T, f frr, what string) (shown T) {
	t.Helper()
	output, err := f.vtysh(t, "show bgp "+what+" json")
	harness.Must(t, err)
	if err := json.Unmarshal(output, &shown); err != nil {
		t.Fatalf("show bgp %s: %v: %s", what, err, output)
	}
	return shown
}

// frrRoute is a row of FRR's table.
type frrRoute struct {
	NextHop      netip.Addr
	ASPath       string
	Valid, Stale bool
}

// table returns what FRR has learned from the nodes.
func (f frr) table(t *testing.T) map[netip.Prefix]frrRoute {
	t.Helper()
	type table struct {
		Routes map[netip.Prefix][]struct {
			Valid, Stale bool
			Path, PeerID string
			NextHops     []struct{ IP netip.Addr }
		}
	}
	routes := map[netip.Prefix]frrRoute{}
	for _, family := range []string{"ipv4", "ipv6"} {
		for prefix, paths := range show[table](t, f, family+" unicast").Routes {
			for _, path := range paths {
				if path.PeerID != "(unspec)" {
					routes[prefix] = frrRoute{path.NextHops[0].IP, path.Path, path.Valid, path.Stale}
				}
			}
		}
	}
	return routes
}

// blocksOf returns the rows that the nodes should cause.
func (f frr) blocksOf(t *testing.T, nodes ...string) map[netip.Prefix]frrRoute {
	t.Helper()
	routes := map[netip.Prefix]frrRoute{}
	for block, nextHop := range podBlocks(t, nodes...) {
		route := frrRoute{NextHop: nextHop, Valid: true}
		if f.asn != ourASN {
			route.ASPath = fmt.Sprint(ourASN)
		}
		routes[block] = route
	}
	return routes
}

func (f frr) awaitTable(t *testing.T, want map[netip.Prefix]frrRoute) {
	t.Helper()
	harness.AwaitValue(t, "FRR's table", want, func() map[netip.Prefix]frrRoute { return f.table(t) })
}

// frrSession is FRR's view of its session with a node.
type frrSession struct {
	BGPState, RemoteRouterID, LastNotificationReason string
	ConnectionsEstablished                           int
}

func (f frr) session(t *testing.T, node string) frrSession {
	t.Helper()
	address := addressOf(t, node)
	return show[map[netip.Addr]frrSession](t, f, "neighbors "+address.String())[address]
}
