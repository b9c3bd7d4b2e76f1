package agent

import (
	"context"
	"log/slog"
	"reflect"
	"sync"

	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/plan"
	"sixlane.dev/sixlane/internal/probe"
	"sixlane.dev/sixlane/internal/trace"
	"sixlane.dev/sixlane/internal/wake"
)

// forwarder has the data plane under a lock of its own, so that a failover waits for no plan, BGP speaker, disk or
// API server. Whatever it applies follows the latest health, however old the plan.
type forwarder struct {
	health func() probe.Health

	mu       sync.Mutex
	plane    dataplane.DataPlane
	state    dataplane.State
	failover plan.Failover
}

// apply reads back what the data plane really holds first, if it is thorough.
func (f *forwarder) apply(state dataplane.State, failover plan.Failover, thorough bool) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if thorough {
		f.plane.Distrust()
	}
	state.Policies = failover.Policies(f.health())
	f.state, f.failover = state, failover
	return f.plane.Apply(state)
}

// followHealth moves the traffic at each change, and only then wakes those whose work is slower.
func (f *forwarder) followHealth(ctx context.Context, changed wake.Signal, afterwards ...wake.Signal) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changed:
		}
		if err := f.failOver(); err != nil {
			slog.Error("failing over; will try again", "error", err)
		}
		for _, signal := range afterwards {
			signal.Raise()
		}
	}
}

func (f *forwarder) failOver() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	policies := f.failover.Policies(f.health())
	if reflect.DeepEqual(policies, f.state.Policies) {
		return nil
	}
	f.state.Policies = policies
	return f.plane.Apply(f.state)
}

// Stats is the data plane's.
func (f *forwarder) Stats() (dataplane.Stats, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.plane.Stats()
}

// Trace is the data plane's.
func (f *forwarder) Trace(packet trace.Packet) (trace.Result, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.plane.Trace(packet)
}
