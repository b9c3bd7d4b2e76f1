package bench

import (
	"errors"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"sixlane.dev/sixlane/internal/lab/capture"
	"sixlane.dev/sixlane/internal/testenv"
)

var quiet = Setting{Progress: func(string) {}}

func TestEveryVariantCarriesTraffic(t *testing.T) {
	requireFlannelsKernel(t)
	unchained := namesOf(slices.DeleteFunc(slices.Clone(variants), func(v variant) bool { return v.lineup != nil || v.available != nil }))
	results, err := Run(t.Context(), Options{Variants: unchained, Tests: []string{testTCP, testPPS, testRTT}, Rounds: 2, Duration: turnLength, Setting: quiet})
	if err != nil {
		t.Fatal(err)
	}
	if len(results) != 30 {
		t.Errorf("got %d results, want three tests of ten variants", len(results))
	}
	for _, result := range results {
		if !(result.Value > 0) || result.VsRouted == nil || result.VsVXLAN == nil {
			t.Errorf("incomplete: %+v", result)
		}
	}
}

func TestEveryHeadendSendsTheSegmentsThatItClaims(t *testing.T) {
	testenv.RequireRoot(t)
	results, err := Run(t.Context(), Options{Cases: []string{headendCase.name}, Rounds: 2, Duration: turnLength, Setting: quiet})
	if err != nil || len(results) != 8 || !(results[3].Vs[variantNoWaypoints].Value > 0) {
		t.Errorf("got %+v and %v, want four variants compared in two tests", results, err)
	}
}

func TestAVariantThatIsNotWhatItClaimsFails(t *testing.T) {
	testenv.RequireRoot(t)
	b := &benchmark{
		Options:      Options{Rounds: 2, Duration: turnLength, Setting: quiet},
		variants:     []variant{{name: "impostor", install: installRouted, tunnel: capture.VXLAN, conntrack: [mostNodes]bool{true, true}}},
		trafficTests: []trafficTest{{name: testPPS, open: openPPS, usesGSO: true, in: baseCase}},
	}
	_, wrongTunnel := b.measureTraffic(t.Context())
	b.variants[0].tunnel = capture.NoTunnel
	_, noGSO := b.measureTraffic(t.Context())
	for _, want := range []string{"saw no tunnel, and should see VXLAN", "conntrack of the pods' flow is false", "GSO is false"} {
		if err := errors.Join(wrongTunnel, noGSO); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestLossThatTCPRepairsFailsTheRun(t *testing.T) {
	testenv.RequireRoot(t)
	testenv.RequireProgram(t, "nft")
	const dropFirstLargePacket = `add table ip lossy
		add chain ip lossy forward { type filter hook forward priority 0; }
		add rule ip lossy forward meta length > 1500 numgen inc mod 1000000 == 0 drop`
	lossy := func(r *rig) error {
		return errors.Join(installRouted(r), r.router().do(exec.Command("nft", dropFirstLargePacket).Run))
	}
	b := &benchmark{
		Options:      Options{Rounds: 2, Duration: turnLength, Setting: quiet},
		variants:     []variant{{name: "lossy", install: lossy, tunnel: capture.NoTunnel}},
		trafficTests: subset(trafficTests, []string{testTCP}),
	}
	if _, err := b.measureTraffic(t.Context()); err == nil || !strings.Contains(err.Error(), "TCP lost") {
		t.Errorf("got %v, want a report of the loss", err)
	}
}

func TestBadOptionsAreExplained(t *testing.T) {
	for want, options := range map[string]Options{
		`no variant "gre": choose from routed,`:                    {Variants: []string{"gre"}},
		`no test "sctp": choose from tcp,`:                         {Tests: []string{"sctp"}},
		`no case "mtu1280": choose from base,`:                     {Cases: []string{"mtu1280"}},
		"case headend needs one of the variants srv6-0-waypoints,": {Cases: []string{headendCase.name}, Variants: []string{variantSRv6}},
		"cni-add needs the cluster":                                {Tests: []string{testCNIAdd}, NoCluster: true},
		"and the variant srv6":                                     {Tests: []string{testCNIAdd}, Variants: []string{variantRouted}},
		"one of the variants srv6-direct,":                         {Tests: []string{testServiceTCP}, Variants: []string{variantSRv6}},
		"at least 2 rounds":                                        {Rounds: 1},
		"at least 10ms":                                            {Rounds: 2},
	} {
		if _, err := Run(t.Context(), options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
