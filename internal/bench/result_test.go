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
		{Variant: variantRoutable, Test: testTCP, VsRouted: &Estimate{0.96, 0.94, 0.98}},
		{Variant: variantRoutable, Test: testPPS, VsRouted: &Estimate{0.96, 0.94, 0.98}},
		{Variant: variantSRv6, Test: testPPS, VsVXLAN: &Estimate{1.9, 1.8, 2}},
		{Variant: variantSRv6, Test: testRTT, VsVXLAN: &Estimate{0.6, 0.5, 0.7}},
		{Variant: variantSRv6, Test: testCNIAdd, Estimate: Estimate{70, 60, 80}},
		{Variant: variantSRv6, Test: testAgentMemory, Estimate: Estimate{40, 40, 40}},
	}); err != nil {
		t.Fatal(err)
	}
	got := strings.Join(strings.Fields(table.String()), " ")
	for _, want := range []string{
		"routed's tcp 0.960 ± 0.020 inconclusive",
		"0.95 of its pps 0.960 ± 0.020 inconclusive",
		"1.8 times its pps 1.900 ± 0.100 met",
		"at most 0.7 of it 0.600 ± 0.100 met",
		"50 ms 70.0 ± 10.0 missed an SR policy",
		"200 ms - not measured",
		"60 MB 40 met",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, &table)
		}
	}
}

func TestMarkdownHasATableForEachCaseThatRan(t *testing.T) {
	measured := figures{
		{variantRouted, testTCP}: {20, 20}, {variantRoutable, testTCP}: {16, 16},
		{variantRouted, "tcp-mtu9000"}: {30, 30}, {variantSRv6, "tcp-mtu9000"}: {15, 15}, {variantRouted, "udp-mtu9000"}: {5, 5},
		{variantDirect, testServiceTCP}: {10, 10}, {variantService, testServiceTCP}: {10, 10},
	}
	var page strings.Builder
	if err := WriteMarkdown(&page, append(measured.results(trafficTests, variants), resultOf(variantSRv6, testCNIAdd, "ms", 30))); err != nil {
		t.Fatal(err)
	}
	const want = `### Targets

| Target | Measured | Verdict |
|---|---|---|
| srv6-routable keeps 0.97 of routed's tcp | 0.8 | missed |
| a Service carries at least 0.95 of direct TCP | 1 | met |
| a CNI ADD takes under 50 ms | 30 | met |

### Pod to pod

| Test | Variant | Value | Against routed |
|---|---|---|---|
| tcp, Gbit/CPU-s | routed | 20 | 1 |
|  | srv6-routable | 16 | 0.8 |

### An MTU of 9000

| Against routed | tcp-mtu9000 | udp-mtu9000 |
|---|---|---|
| routed | 30 Gbit/CPU-s | 5 Gbit/CPU-s |
| srv6 | 0.5 |  |

### Services against kube-proxy

| Test | Variant | Value | Against others |
|---|---|---|---|
| service-tcp, Gbit/CPU-s | srv6-direct | 10 |  |
|  | srv6-service | 10 | 1 of srv6-direct |

### The cluster

| Test | Variant | Value |
|---|---|---|
| cni-add, ms | srv6 | 30 |
`
	if got := strings.ReplaceAll(page.String(), "`", ""); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestTheChartHasOnlyRatiosToRouted(t *testing.T) {
	measured := figures{
		{variantSRv6, testRTT}: {12, 12}, {variantChain, testRTT}: {30, 30},
		{variantSRv6, "tcp-mtu9000"}: {15, 15},
	}
	_, err := Chart(measured.results(trafficTests, variants))
	wantError(t, err, "ratios to routed")

	measured[cell{variantRouted, testRTT}] = []float64{10, 10}
	picture, err := Chart(measured.results(trafficTests, variants))
	for words, want := range map[string]bool{">rtt: less is better<": true, ">srv6<": true, ">1.20<": true, ">chain<": false, "9000": false} {
		if err != nil || bytes.Contains(picture, []byte(words)) != want {
			t.Errorf("got %v, and want %q to be there: %t\n%s", err, words, want, picture)
		}
	}
}
