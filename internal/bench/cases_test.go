package bench

import (
	"errors"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"

	"sixlane.dev/sixlane/internal/lab/capture"
	"sixlane.dev/sixlane/internal/testenv"
)

func requireFlannelsKernel(t *testing.T) {
	t.Helper()
	testenv.RequireRoot(t)
	testenv.RequireProgram(t, "iptables-restore")
	if _, err := os.Stat(bridgeNetfilter); err != nil {
		testenv.Unavailable(t, "needs br_netfilter: run `modprobe br_netfilter`")
	}
}

// runCase makes one short round, and wants a figure of each variant in each of its tests.
func runCase(t *testing.T, c trafficCase, names ...string) {
	t.Helper()
	b, measured := &benchmark{Options: Options{Duration: turnLength}}, figures{}
	h := heat{trafficCase: c, tests: c.own(trafficTests), variants: subset(variants, names)}
	testenv.Must(t, onOneCPU(func(clock *cpuClock) error { return b.runRound(t.Context(), clock, h, kubeProxyRules{}, measured) }))
	for _, name := range names {
		if !slices.ContainsFunc(h.tests, func(test trafficTest) bool { return measured[cell{name, test.name}] != nil }) {
			t.Errorf("%s has no figure in %v", name, measured)
		}
	}
}

func TestEveryCaseCarriesTraffic(t *testing.T) {
	requireFlannelsKernel(t)
	testenv.RequireProgram(t, "nft")
	testenv.RequireProgram(t, "kube-proxy")
	for c, others := range map[trafficCase][]string{
		waypointsCase:  {variantTwoPlain, variantCompressed},
		sameSubnetCase: {variantRoutable, variantNone, variantSRv6 + crossSubnet},
		jumboCase:      {variantOurVXLAN6},
		bigTCPCase:     {variantRoutedBig, variantSRv6Big},
		streamsCase:    {},
		noOffloadsCase: {variantIPIP},
		policedCase:    {variantSRv6},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			baselines := takers(subset(variants, []string{variantRouted, variantVXLAN}), c.own(trafficTests)...)
			runCase(t, c, append(others, namesOf(baselines)...)...)
		})
	}
}

// TestConditionsThatDoNotHoldAreFoundOut builds the plain rig, and then claims more of it.
func TestConditionsThatDoNotHoldAreFoundOut(t *testing.T) {
	testenv.RequireRoot(t)
	for want, claim := range map[string]func(*rig){
		"GSO is true, and should be false":                  func(r *rig) { r.noOffloads = true },
		"BIG TCP is false, and should be true":              func(r *rig) { r.variant.bigTCP = true },
		"saw 1 streams, and should see 16":                  func(r *rig) { r.parallel = true },
		"had passed 1 routers, and should have passed 0":    func(r *rig) { r.sameSubnet = true },
		"a full packet had 1356 bytes, and should have 885": func(r *rig) { r.podMTU = 8856 },
		"conntrack of the pods' flow is false":              func(r *rig) { r.policed = true },
		"[] ahead of it, and should have [5f00:0:2:: 5f00":  func(r *rig) { r.variant.path = &path{waypoints: twoWaypoints} },
	} {
		wantError(t, onOneCPU(func(clock *cpuClock) error {
			r, err := newRig(subset(variants, []string{variantRouted})[0], conditions{})
			if err != nil {
				return err
			}
			defer r.Close()
			traffic, err := openTCP(r)
			if err != nil {
				return err
			}
			defer traffic.Close()
			claim(r)
			return errors.Join(r.verify(tcp, traffic, clock), r.checkJourney())
		}), want)
	}
}

func TestABaselineWhoseFilterLetsAllThroughIsFoundOut(t *testing.T) {
	testenv.RequireRoot(t)
	testenv.RequireProgram(t, "nft")
	testenv.RequireProgram(t, "kube-proxy")
	t.Parallel()
	r, err := newRig(subset(variants, []string{variantRouted})[0], policedCase.conditions)
	testenv.Must(t, err)
	defer r.Close()
	testenv.Must(t, r.prepare(t.Context(), kubeProxyRules{}))
	for _, n := range r.nodes {
		testenv.Must(t, n.do(loadRules("flush chain ip networkpolicy forward")))
	}
	wantError(t, r.checkDenials(), "arrived that node1 should drop as EgressDenied", "arrived that node2 should drop as IngressDenied")
}

func TestAWaypointMustBeBehindAPacketOncePassed(t *testing.T) {
	p, to := &path{waypoints: twoWaypoints}, func(destination string) capture.Packet {
		return capture.Packet{Outer: capture.Ends{Destination: netip.MustParseAddr(destination)}}
	}
	testenv.Must(t, p.check(to("5f00:0:2:3:1002:e004::"), 1, false))
	testenv.Must(t, p.check(to("5f00:0:3:1002:e004::"), 2, false))
	testenv.Must(t, p.check(to("5f00:0:3:2:1001:e004::"), 3, true))
	wantError(t, p.check(to("5f00:0:2:3:1002:e004::"), 2, false), "should have [5f00:0:3::]")
	wantError(t, p.check(to("5f00:0:2:3:1001:e004::"), 3, true), "should have [5f00:0:3:: 5f00:0:2::]")
}

func TestVXLANOverTheOtherFamilyIsFoundOut(t *testing.T) {
	client, server := netip.MustParseAddr("10.244.1.2"), netip.MustParseAddr("10.244.2.2")
	r := &rig{variant: subset(variants, []string{variantOurVXLAN6})[0], nodes: []*node{{pod: pod{address: client}}, {pod: pod{address: server}}}}
	overIPv4 := capture.Packet{
		Tunnel: capture.VXLAN, Outer: capture.Ends{Source: netip.MustParseAddr("10.0.1.2")}, Inner: capture.Ends{Source: client, Destination: server},
	}
	_, err := r.checkLink([]capture.Packet{overIPv4}, 0)
	wantError(t, err, "VXLAN over IPv6 is false, and should be true")
}

func TestACaseStandsForItsTestsAlone(t *testing.T) {
	b, err := choose(Options{Cases: []string{jumboCase.name}, Tests: []string{testRTT}, Rounds: 2, Duration: turnLength})
	testenv.Must(t, err)
	if got := strings.Join(namesOf(b.trafficTests), " "); got != "rtt tcp-mtu9000 udp-mtu9000" || len(b.clusterTests) > 0 {
		t.Errorf("got %s and %v", got, namesOf(b.clusterTests))
	}
}

func TestARatioStaysWithinItsConditions(t *testing.T) {
	measured := figures{{variantRouted, testTCP}: {10, 10}, {variantVXLAN, "tcp-mtu9000"}: {20, 20}, {variantSRv6, "tcp-mtu9000"}: {30, 30}}
	results := measured.results(jumboCase.own(trafficTests), subset(variants, []string{variantSRv6}))
	if len(results) != 1 || results[0].VsRouted != nil || show(results[0].VsVXLAN) != "1.5" {
		t.Errorf("got %+v, want a ratio to kernel-vxlan alone", results)
	}
}

func TestFlannelIsLeftOutWithAWordUnlessItIsAskedFor(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	var said []string
	options := Options{Cases: []string{sameSubnetCase.name}, Rounds: 2, Duration: turnLength}
	options.Progress = func(step string) { said = append(said, step) }
	b, err := choose(options)
	testenv.Must(t, errors.Join(err, b.leaveOutUnavailable()))
	if slices.Contains(namesOf(b.variants), variantFlannelHostGW) || !slices.Contains(said, "leaving out flannel-host-gw: there is no flanneld on PATH") {
		t.Errorf("kept %v, and said %q", namesOf(b.variants), said)
	}
	options.Variants = []string{variantFlannelVXLAN}
	b, err = choose(options)
	wantError(t, errors.Join(err, b.leaveOutUnavailable()), "cannot run flannel-vxlan: there is no flanneld on PATH")
}

func TestTheRealFlannelCarriesTraffic(t *testing.T) {
	if err := findFlanneld(); err != nil {
		t.Skip(err) // it is no part of the tools
	}
	requireFlannelsKernel(t)
	runCase(t, sameSubnetCase, variantFlannelVXLAN, variantFlannelHostGW)
}

func TestADaemonThatEndsEarlyIsQuoted(t *testing.T) {
	testenv.RequireRoot(t)
	in, err := newNamespace()
	testenv.Must(t, err)
	defer in.Close()
	d := newDaemons(t.Context())
	defer d.kill()
	d.start(in, "sleep", "600")
	d.start(in, "sh", "-c", "echo no lease >&2; exit 3")
	wantError(t, await(d.ctx, "nothing", patience, func() (bool, error) { return false, nil }), "sh ended early", "exit status 3", "no lease")
}
