package bench

import (
	"strings"
	"testing"

	"sixlane.dev/sixlane/internal/testenv"
)

func TestEveryServiceVariantCarriesTraffic(t *testing.T) {
	testenv.RequireRoot(t)
	testenv.RequireProgram(t, "nft")
	testenv.RequireProgram(t, "kube-proxy")
	results, err := Run(t.Context(), Options{
		Tests: []string{testServiceTCP, testServicePPS, testServiceConnect}, Rounds: 2, Duration: turnLength, Setting: quiet,
	})
	if err != nil {
		t.Fatal(err)
	}
	if len(results) != 12 {
		t.Errorf("got %d results, want 2 of throughput, 4 of packet rate and 6 of connections", len(results))
	}
	for _, target := range targets {
		if strings.HasPrefix(target.test, "service-") && target.find(results) == nil {
			t.Errorf("not measured: %s", target.text)
		}
	}
}

func TestANodeThatJudgesNothingIsFoundOut(t *testing.T) {
	testenv.RequireRoot(t)
	r, err := newRig(variant{name: "open", install: installSixlane, serving: serving{services: 1}}, conditions{})
	testenv.Must(t, err)
	defer r.Close()
	testenv.Must(t, r.serve(t.Context(), nil))
	wantError(t, r.checkDenials(), "node1 should drop as EgressDenied", "node2 should drop as IngressDenied")
	r.variant.serving = manyOfEach
	wantError(t, r.checkTables(), "node1 should hold more than")
}

func TestUnevenSharesAreFoundOut(t *testing.T) {
	testenv.Must(t, (&connections{made: 3000, accepted: [backendsEach]int{950, 1000, 1050}}).checkShares())
	wantError(t, (&connections{made: 3000, accepted: [backendsEach]int{1500, 1500, 0}}).checkShares(), "equal shares")
}

func TestCountersAreReadInBothLayouts(t *testing.T) {
	perCPU := conntrackCounters.parse("entries drop\n0000000a 00000010\n0000000a 00000001\n")
	labelled := tcpCounters.parse("TcpExt: PAWSActive ListenDrops\nTcpExt: 0 12\nIpExt: InOctets\nIpExt: 5\n")
	if perCPU["drop"] != 17 || labelled["ListenDrops"] != 12 || labelled["PAWSActive"] != 0 {
		t.Errorf("got %v and %v", perCPU, labelled)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want %q", err, part)
		}
	}
}
