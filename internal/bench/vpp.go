package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"time"

	"sixlane.dev/sixlane/internal/lab"
)

// VPPOptions say what to measure of VPP, and for how long.
type VPPOptions struct {
	// Tests is a subset. Empty means all.
	Tests []string
	// Rounds and Duration are as in Options.
	Rounds   int
	Duration time.Duration
	Setting
}

// vppBenchmark is VPPOptions that have been checked, and what has been measured so far.
type vppBenchmark struct {
	VPPOptions
	tests    []vppTest
	weighs   bool
	variants []variant
	vppCPU   int
	measured figures
	// units are by test.
	units map[string]string
}

var vppTargets = []target{
	{"memif carries 5 times eBPF's small packets on one node", cell{variantMemif, testLocalPPS}, vs(variantEBPF), atLeast(5)},
	{"  also in interrupt mode", cell{variantMemifInterrupt, testLocalPPS}, vs(variantEBPF), atLeast(5)},
	{"our VPP keeps 0.95 of one configured by hand, on one node", cell{variantMemif, testLocalPPS}, vs(variantByHand), atLeast(0.95)},
	{"  and through SRv6", cell{variantMemif, testTunnelPPS}, vs(variantByHand), atLeast(0.95)},
}

// VPPTests lists the names of RunVPP's tests.
func VPPTests() []string { return append(namesOf(vppTests), testMemory) }

// RunVPP measures the VPP on PATH against eBPF, and against itself when configured by hand. It leaves nothing behind.
func RunVPP(ctx context.Context, options VPPOptions) ([]Result, error) {
	b, err := chooseVPP(options)
	if err != nil {
		return nil, err
	}
	if err := onOneCPU(func(clock *cpuClock) error {
		clock.warnOfBlindness(b.Progress)
		for round := range b.Rounds {
			b.Progress(fmt.Sprintf("round %d of %d, with the pods on CPU %d and VPP on CPU %d", round+1, b.Rounds, clock.cpu, b.vppCPU))
			if err := b.runRound(ctx, clock); err != nil {
				return err
			}
		}
		return nil
	}); err != nil {
		return nil, err
	}
	return b.results(), nil
}

func chooseVPP(options VPPOptions) (*vppBenchmark, error) {
	if err := cmp.Or(checkNames("test", options.Tests, VPPTests()), checkLength(options.Rounds, options.Duration)); err != nil {
		return nil, err
	}
	if _, err := exec.LookPath(vppProgram); err != nil {
		return nil, lab.ErrNoVPP
	}
	cpus, err := allowedCPUs()
	if err := cmp.Or(err, checkRoot()); err != nil {
		return nil, err
	} else if len(cpus) < 2 {
		return nil, errors.New("the benchmark needs two CPUs: one for VPP, and one for the pods")
	}
	b := &vppBenchmark{
		VPPOptions: options, tests: subset(vppTests, options.Tests), weighs: len(options.Tests) == 0 || slices.Contains(options.Tests, testMemory),
		vppCPU: cpus[len(cpus)-2], measured: figures{}, units: map[string]string{},
	}
	b.variants = slices.DeleteFunc(vppVariants(b.vppCPU), func(v variant) bool {
		takesPart := slices.ContainsFunc(b.tests, func(test vppTest) bool { return slices.Contains(test.among, v.name) })
		return !takesPart && (!b.weighs || v.name != variantPacket)
	})
	return b, nil
}

func (b *vppBenchmark) record(r *rig, test, unit string, value float64) {
	key := cell{r.variant.name, test}
	b.measured[key], b.units[test] = append(b.measured[key], value), unit
}

// results come in the order of the tests, each followed by the figures that bear its name.
func (b *vppBenchmark) results() []Result {
	var tests []trafficTest
	for _, chosen := range VPPTests() {
		for _, name := range slices.Sorted(maps.Keys(b.units)) {
			if name == chosen || strings.HasPrefix(name, chosen+"-") {
				tests = append(tests, trafficTest{name: name, unit: b.units[name]})
			}
		}
	}
	return b.measured.results(tests, b.variants)
}
