package podbench

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"sixlane.dev/sixlane/internal/podbench/report"
)

const (
	maxRounds   = 1000
	minDuration = 50 * time.Millisecond
	maxDuration = 5 * time.Minute
	// minMTU is the least packet that every IPv4 host takes, and maxMTU keeps the segment size within what Linux lets one set.
	minMTU, maxMTU = 576, 32767
)

// Options are the flags of `sixlane bench`.
type Options struct {
	Name string

	Tests    []report.Test
	Paths    []report.Path
	Families []report.Family
	Rounds   int
	Duration time.Duration
	// MTU, unless it is 0, is the size of the largest packet to send.
	MTU int

	// A node that is not named is chosen.
	ClientNode, ServerNode string
	// Tolerate has the keys of the taints that the pods put up with.
	Tolerate []string
	// Image must hold sixlaned.
	Image       string
	PullSecrets []string
	// Timeout is for the pods to start.
	Timeout time.Duration
}

// Check needs no cluster.
func (o Options) Check() error {
	switch {
	case o.Rounds < report.FewestRounds || o.Rounds > maxRounds:
		return fmt.Errorf("--rounds must be from %d, which an interval takes, to %d", report.FewestRounds, maxRounds)
	case o.Duration < minDuration || o.Duration > maxDuration:
		return fmt.Errorf("--duration must be from %s to %s", minDuration, maxDuration)
	case o.MTU != 0 && (o.MTU < minMTU || o.MTU > maxMTU):
		return fmt.Errorf("--mtu must be from %d to %d", minMTU, maxMTU)
	case o.Timeout < time.Second:
		return errors.New("--timeout must be at least 1s")
	}
	return errors.Join(among("--tests", o.Tests, report.Tests), among("--paths", o.Paths, report.Paths), among("--families", o.Families, report.Families))
}

func among[T ~string](flag string, chosen, all []T) error {
	if len(chosen) > 0 && !slices.ContainsFunc(chosen, func(one T) bool { return !slices.Contains(all, one) }) {
		return nil
	}
	var names []string
	for _, one := range all {
		names = append(names, string(one))
	}
	return fmt.Errorf("%s takes one or more of %s, not %q", flag, strings.Join(names, ", "), chosen)
}

// warmup lets TCP open its window, and the CPUs come up to speed.
func (o Options) warmup() time.Duration { return min(o.Duration/4, time.Second) }

// lifetime is far more than a run takes, if every measurement ends.
func (o Options) lifetime() time.Duration {
	measurements := len(report.Cases(o.Tests, o.Paths, o.Families)) * (o.Rounds + 1)
	return o.Timeout + time.Minute + time.Duration(measurements)*(o.warmup()+o.Duration+2*time.Second)
}
