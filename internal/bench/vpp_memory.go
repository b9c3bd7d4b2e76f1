package bench

const (
	testMemory = "memory"
	// weighedPods is how many of each kind are added, to find what one costs.
	weighedPods = 16
)

// weigh follows the resident set of a VPP that has an uplink and two kernel pods, as it gets more.
func (b *vppBenchmark) weigh(v *vppNode) error {
	if err := v.resume(); err != nil {
		return err
	}
	before, err := v.megabytes()
	if err != nil {
		return err
	}
	b.record(v.rig, testMemory+"-idle", "MB", v.idleMegabytes)
	b.record(v.rig, testMemory+"-2-pods", "MB", before)
	for _, kind := range []string{variantPacket, variantMemif} {
		if err := v.addPods(weighedPods, kind == variantMemif); err != nil {
			return err
		}
		after, err := v.megabytes()
		if err != nil {
			return err
		}
		b.record(v.rig, testMemory+"-per-"+kind, "MB", (after-before)/weighedPods)
		before = after
	}
	b.record(v.rig, testMemory+"-34-pods", "MB", before)
	return nil
}
