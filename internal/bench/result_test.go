package bench

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
)

func TestJSONShape(t *testing.T) {
	var written, got bytes.Buffer
	if err := WriteJSON(&written, []Result{
		{Variant: "srv6", Test: "tcp", Unit: "Gbit/CPU-s", Estimate: Estimate{20, 19, 21.5}, VsRouted: &Estimate{Value: 0.9}, VsVXLAN: &Estimate{Value: 1.5}},
		{Variant: "srv6", Test: "cni-add", Unit: "ms", Estimate: Estimate{12, 10, 13}},
	}); err != nil {
		t.Fatal(err)
	}
	if err := json.Compact(&got, written.Bytes()); err != nil {
		t.Fatal(err)
	}
	const want = `[{"variant":"srv6","test":"tcp","value":20,"unit":"Gbit/CPU-s","ci95":1.5,"vsRouted":0.9,"vsVXLAN":1.5},` +
		`{"variant":"srv6","test":"cni-add","value":12,"unit":"ms","ci95":2,"vsRouted":null,"vsVXLAN":null}]`
	if got.String() != want {
		t.Errorf("got  %s\nwant %s", &got, want)
	}
}

func TestOtherBaselinesAreNamed(t *testing.T) {
	measured := figures{{variantDirect, testServiceTCP}: {10, 20}, {variantService, testServiceTCP}: {9, 18}}
	results := measured.results(trafficTests, variants)
	var written strings.Builder
	if err := errors.Join(WriteJSON(&written, results), WriteTable(&written, results)); err != nil {
		t.Fatal(err)
	}
	got := strings.Join(strings.Fields(written.String()), " ")
	for _, want := range []string{`"vs": { "srv6-direct": 0.9 }`, "direct TCP 0.9 missed", "srv6-kube-proxy - not measured"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, &written)
		}
	}
}

func TestRatiosAreValueOverBaseline(t *testing.T) {
	measured := figures{{variantRouted, testRTT}: {10, 20}, {variantSRv6, testRTT}: {11, 22}}
	result := measured.results(subset(trafficTests, []string{testRTT}), subset(variants, []string{variantSRv6}))[0]
	if !near(*result.VsRouted, Estimate{1.1, 1.1, 1.1}) || result.VsVXLAN != nil {
		t.Errorf("got %v of routed and %v of VXLAN, want 1.1 and none", result.VsRouted, result.VsVXLAN)
	}
}

func TestTheTableJudgesEachTarget(t *testing.T) {
	var table strings.Builder
	if err := WriteTable(&table, []Result{
		{Variant: variantRoutable, Test: testTCP, VsRouted: &Estimate{0.89, 0.87, 0.91}},
		{Variant: variantRoutable, Test: testPPS, VsVXLAN: &Estimate{1.9, 1.8, 2}},
		{Variant: variantSRv6, Test: testCNIAdd, Estimate: Estimate{70, 60, 80}},
		{Variant: variantSRv6, Test: testAgentMemory, Estimate: Estimate{40, 40, 40}},
	}); err != nil {
		t.Fatal(err)
	}
	got := strings.Join(strings.Fields(table.String()), " ")
	for _, want := range []string{
		"0.90 of routed 0.890 ± 0.020 missed, within the noise",
		"kernel-vxlan 1.900 ± 0.100 met a tenant",
		"50 ms 70.0 ± 10.0 missed an SR policy",
		"200 ms - not measured",
		"60 MB 40 met",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, &table)
		}
	}
}
