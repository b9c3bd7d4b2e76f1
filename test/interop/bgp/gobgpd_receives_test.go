//go:build interop

package bgp

import (
	"fmt"
	"net/netip"
	"path/filepath"
	"strings"
	"testing"

	api "github.com/osrg/gobgp/v3/api"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/lab/topology"
	"sixlane.dev/sixlane/test/e2e/harness"
	"sixlane.dev/sixlane/test/interop/bgpwire"
)

func TestGoBGPAndTsharkDecodeOurRoutes(t *testing.T) {
	wire, g := watchSessions(t, "r1"), startGoBGP(t)
	g.addNodes(t, listener)
	peerWith(t, g.router, v1alpha1.BGPPeerSpec{ASN: ourASN})
	sentBy := func(t *testing.T, host string) []bgpwire.Message {
		return bgpwire.MessagesIn(t, wire.Packets(t, bgpwire.Between(addressOf(t, host), loopbackOf(g.router))))
	}
	excuses := tsharksOwnComplaints(t, g, wire)

	for _, node := range harness.Nodes {
		t.Run("the agent of "+node, func(t *testing.T) {
			blocks, tunnels := podBlocks(t, node), ownTunnels(t, node)
			harness.AwaitValue(t, "gobgpd's prefixes", blocks, func() map[netip.Prefix]netip.Addr { return g.prefixesFrom(t, addressOf(t, node)) })
			harness.AwaitValue(t, "gobgpd's SR policies", tunnels, func() []policy { return g.policiesFrom(t, addressOf(t, node)) })
			expectTsharkToDecode(t, sentBy(t, node), excuses, blocks, tunnels)
		})
	}

	t.Run("the injector", func(t *testing.T) {
		from := addressOf(t, topology.Injector)
		g.addPeer(t, from, listener)
		injector := startInjector(t, loopbackOf(g.router))
		injector.run(t, "inject", "-f", harness.WriteFile(t, "tunnel.yaml", tunnelFile), "-f", harness.WriteFile(t, "weighted.yaml", weightedFile))
		injector.run(t, "inject", "-f", harness.WriteFile(t, "targeted.yaml", targetedFile), "--headend", "192.0.2.77")
		want := injected(from)
		harness.AwaitValue(t, "gobgpd's SR policies", asGoBGPNames(want), func() []policy { return g.policiesFrom(t, from) })

		injector.run(t, "withdraw", "--all")
		harness.AwaitValue(t, "gobgpd's SR policies", nil, func() []policy { return g.policiesFrom(t, from) })
		expectTsharkToDecode(t, sentBy(t, topology.Injector), excuses, nil, want)
	})
}

// ownTunnels returns the SR policies by which a node says how to reach it.
func ownTunnels(t *testing.T, node string) (tunnels []policy) {
	t.Helper()
	address, locator := addressOf(t, node), strings.TrimSuffix(string(harness.SRNode(t, node).DataPlanes[0].Locator), "::/48")
	for _, family := range harness.Families {
		number := harness.Choose[uint32](family, 4, 6)
		tunnels = append(tunnels, policy{
			Color: number, Endpoint: address, NextHop: address,
			Preference: 11, BindingSID: netip.MustParseAddr(fmt.Sprintf("%s:eff%d::", locator, number)),
			Lists: []list{{Weight: 1, Segments: []segment{
				{SID: address},
				{SID: harness.DecapsulationSID(t, node, family), BFlag: true, Behavior: decapsulation(family), Structure: [4]uint32{32, 16, 16, 0}},
			}}},
		})
	}
	return tunnels
}

// injector is a `sixlane policy serve` of the test's own, beside the lab's.
type injector struct{ socket string }

func startInjector(t *testing.T, peer netip.Addr) injector {
	t.Helper()
	folder := t.TempDir()
	i := injector{filepath.Join(folder, "socket")}
	startDaemon(t, "injector", harness.Lab(t).Command(t.Context(), topology.Injector, "sixlane", "policy", "serve",
		"--socket", i.socket, "--state", filepath.Join(folder, "state"), "--router-id", "192.0.2.34", "--peer", fmt.Sprint("gobgpd=", peer)))
	harness.Eventually(t, "the injector", func() error { return i.try(t, "list") })
	return i
}

func (i injector) try(t *testing.T, verb string, arguments ...string) error {
	_, err := harness.Host(t, topology.Injector).Try("sixlane", append([]string{"policy", verb, "--socket", i.socket}, arguments...)...)
	return err
}

func (i injector) run(t *testing.T, verb string, arguments ...string) {
	t.Helper()
	harness.Must(t, i.try(t, verb, arguments...))
}

// tunnelFile is in SRv6-PI's form.
const tunnelFile = `
nlri: {distinguisher: 16909060, color: 94, endpoint: "fd12::1000"}
family: {afi: 2, safi: 73}
segmentlist:
  weight: 0
  segments:
  - {sid: "fcff:6::1", behavior: 19}
  - {sid: "fcdd:1122:3344:5566:7788:99aa:bbcc:dd04", behavior: 19}
bsid: "cafe:1122:3344:5566:7788:99aa:bbcc:dd01"
nexthop: "fd12::1000"
`

const weightedFile = `
apiVersion: sixlane.dev/v1alpha1
kind: SRPolicy
metadata: {name: weighted}
spec:
  endpoint: "fd12::1000"
  color: 100
  dropUponInvalid: true
  bindingSID: "cafe:1122:3344:5566:7788:99aa:bbcc:dd02"
  paths:
  - name: both-ways
    preference: 200
    discriminator: 7
    segmentLists:
    - {weight: 1, segments: ["fcff:1::1"]}
    - {weight: 3, segments: ["fcff:4::1", "fcff:5::1"]}
`

const targetedFile = `
apiVersion: sixlane.dev/v1alpha1
kind: SRPolicy
metadata: {name: targeted}
spec:
  endpoint: "fd11::1000"
  color: 4000000000
  paths:
  - {discriminator: 8, segmentLists: [{segments: ["fcff:7::1"]}]}
`

// injected returns what those files mean.
func injected(injector netip.Addr) []policy {
	worker1, worker2 := netip.MustParseAddr("fd11::1000"), netip.MustParseAddr("fd12::1000")
	return []policy{
		{
			Distinguisher: 16909060, Color: 94, Endpoint: worker2, NextHop: worker2, Preference: 100,
			BindingSID: netip.MustParseAddr("cafe:1122:3344:5566:7788:99aa:bbcc:dd01"),
			Lists: []list{{Weight: 1, Segments: []segment{
				{SID: loopbackOf("r6")},
				{SID: calicoSID(harness.IPv4), BFlag: true, Behavior: api.SRv6Behavior_END_DT4},
			}}},
		},
		{
			Distinguisher: 7, Color: 100, Endpoint: worker2, NextHop: injector, NoAdvertise: true, Preference: 200,
			Name: "weighted", PathName: "both-ways", BindingSID: netip.MustParseAddr("cafe:1122:3344:5566:7788:99aa:bbcc:dd02"), IFlag: true,
			Lists: []list{through(1, "r1"), through(3, "r4", "r5")},
		},
		{
			Distinguisher: 8, Color: 4000000000, Endpoint: worker1, NextHop: injector, Targets: []string{"192.0.2.77"}, Preference: 100,
			Name: "targeted", Lists: []list{through(1, "r7")},
		},
	}
}

// asGoBGPNames allows for gobgpd 3.10, which reads a path's name three octets too far, into the Preference sub-TLV.
func asGoBGPNames(policies []policy) (read []policy) {
	for _, p := range policies {
		if p.PathName != "" {
			p.PathName += "\x0c\x06\x00"
		}
		read = append(read, p)
	}
	return read
}
