package bench

import (
	"errors"
	"strings"
	"testing"

	"sixlane.dev/sixlane/internal/testenv"
)

// runOneRound is half of the shortest run, as each node's eBPF takes a second to load.
func runOneRound(t *testing.T, chosen ...variant) (figures, error) {
	t.Helper()
	testenv.RequireRoot(t)
	testenv.RequireProgram(t, "nft")
	b, measured := &benchmark{Options: Options{Duration: turnLength}}, figures{}
	h := heat{tests: subset(trafficTests, []string{testTCP, testPPS, testRTT}), variants: chosen}
	return measured, onOneCPU(func(clock *cpuClock) error { return b.runRound(t.Context(), clock, h, kubeProxyRules{}, measured) })
}

func TestEachKindOfChainAndBaselineCarriesTraffic(t *testing.T) {
	names := []string{
		variantChain, variantChainVeth, variantSpreadRoutable, variantSpreadRouted, "chain-ethernet", "chain-ethernet-veth", "chain-1-hop-veth", "chain-5-hop-veth",
	}
	measured, err := runOneRound(t, subset(variants, names)...)
	if err != nil || len(measured) != 3*len(names) {
		t.Errorf("got %v and %v, want three tests of each variant", measured, err)
	}
}

func TestAWayRoundTheFirewallFailsTheRun(t *testing.T) {
	shortcut := func(r *rig) error {
		client, server := r.stations[0], r.stations[2]
		client.address, server.address = endOf(0, 1).Addr(), endOf(0, 2).Addr()
		return errors.Join(
			client.do(addVeth(linkOut, r.podMTU, server.namespace, linkIn), bringUp(linkOut, endOf(0, 1))),
			server.do(bringUp(linkIn, endOf(0, 2))),
			r.stations[1].do(addVeth(linkIn, r.podMTU, r.stations[1].namespace, linkOut)),
		)
	}
	_, err := runOneRound(t, variant{name: "shortcut", install: shortcut, lineup: &lineup{hops: 2}})
	if err == nil || !strings.Contains(err.Error(), "passed 0 packets on") {
		t.Errorf("got %v, want a report of the idle firewall", err)
	}
}
