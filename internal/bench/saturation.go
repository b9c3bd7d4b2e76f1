package bench

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/prometheus/procfs"

	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/lab/capture"
	"sixlane.dev/sixlane/internal/lab/outage"
	"sixlane.dev/sixlane/internal/lab/topology"
)

const (
	falseFailovers = "-false-failovers"
	onBackup       = "-on-backup"

	// hogsPerCPU is more than one, so that each CPU always has a queue.
	hogsPerCPU = 2
)

// disturbance is what a Lane has been through.
type disturbance struct {
	outage.Report
	probeCounts
	// diverted counts the Lane's packets on the backup's first link.
	diverted int
}

// failoverWatch has two witnesses. The agents count each time that a list goes down, however briefly; and a capture on
// the backup path does not take their word.
type failoverWatch struct {
	*failoverTrial
	stream *outage.Stream
	backup *capture.Capture
	counts *probeCounter
}

// measureSaturation ends with a real failure, to show that both witnesses would have seen a false one.
func (t *failoverTrial) measureSaturation(ctx context.Context) (results []Result, err error) {
	var opened closers
	defer func() { err = errors.Join(err, opened.Close()) }()
	w := failoverWatch{failoverTrial: t, counts: &probeCounter{lab: t.lab}}
	if w.stream, err = t.protect(ctx); err != nil {
		return nil, err
	}
	opened.add(w.stream)
	if w.backup, err = t.tap(backupLink); err != nil {
		return nil, err
	}
	opened.add(w.backup)
	if _, err := w.watch(ctx, 0); err != nil {
		return nil, err
	}

	var seen disturbance
	busy, err := whileSaturated(ctx, t.lab, func() (err error) { seen, err = w.watch(ctx, t.Saturation); return err })
	if err != nil {
		return nil, err
	}
	figure := func(name, unit string, value float64) Result {
		return resultOf(variantProtected, testSaturation+name, unit, value)
	}
	return []Result{
		figure("-length", "s", t.Saturation.Seconds()), figure("-busy", "% of all CPUs", busy),
		figure(falseFailovers, "lists", seen.failures), figure(onBackup, "packets", float64(seen.diverted)),
		figure("-probes", "probes", seen.sent), figure("-probes-late", "probes", seen.missed),
		figure("-sent", "packets", float64(seen.Sent)), figure("-lost", "packets", float64(seen.Lost)),
	}, w.checkWitnesses(ctx)
}

// watch adds up all since its last call, until some time from now.
func (w failoverWatch) watch(ctx context.Context, length time.Duration) (seen disturbance, err error) {
	for end := time.Now().Add(length); ; {
		report, err := w.stream.Report(ctx)
		if err != nil {
			return seen, err
		}
		packets, err := w.backup.Drain()
		if err != nil {
			return seen, err
		}
		there, back := w.countBetween(w.colored, packets)
		seen.Report, seen.diverted = seen.Add(report), seen.diverted+there+back
		if err := w.counts.addNews(ctx, &seen.probeCounts); err != nil || time.Now().After(end) {
			return seen, err
		}
		if err := pause(ctx, time.Second); err != nil {
			return seen, err
		}
	}
}

func (w failoverWatch) checkWitnesses(ctx context.Context) error {
	if err := w.lab.WaitForProtection(ctx, protectedLane, shortestPath); err != nil {
		return err
	}
	if _, err := w.watch(ctx, 0); err != nil {
		return err
	}
	link := [2]string(shortestPath[1:])
	if err := w.lab.SetLink(link[0], link[1], lab.LinkDrop); err != nil {
		return err
	}
	seen, err := w.watch(ctx, 0)
	if err == nil && (seen.failures == 0 || seen.diverted == 0) {
		err = fmt.Errorf("a real failure went unseen: the agents counted %.0f, and %d packets took the backup", seen.failures, seen.diverted)
	}
	return errors.Join(err, w.lab.SetLink(link[0], link[1], lab.LinkUp))
}

// whileSaturated returns the percentage of the machine's time that was not idle. The busy processes are the lab's, so
// they end with it at the latest.
func whileSaturated(ctx context.Context, l *lab.Lab, do func() error) (busy float64, err error) {
	for range hogsPerCPU * runtime.NumCPU() {
		hog := l.Command(ctx, topology.Master, "sh", "-c", "while :; do :; done")
		if err := hog.Start(); err != nil {
			return 0, err
		}
		defer func() {
			err = errors.Join(err, hog.Process.Kill())
			_ = hog.Wait() // which only says that it was killed
		}()
	}
	idleBefore, allBefore, err := machineSeconds()
	if err != nil {
		return 0, err
	}
	if err := do(); err != nil {
		return 0, err
	}
	idle, all, err := machineSeconds()
	return 100 * (1 - (idle-idleBefore)/(all-allBefore)), err
}

func machineSeconds() (idle, all float64, err error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return 0, 0, err
	}
	stat, err := proc.Stat()
	cpu := stat.CPUTotal
	idle = cpu.Idle + cpu.Iowait
	return idle, idle + cpu.User + cpu.Nice + cpu.System + cpu.IRQ + cpu.SoftIRQ + cpu.Steal, err
}
