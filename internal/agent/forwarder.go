package agent

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"sync"

	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/plan"
	"sixlane.dev/sixlane/internal/probe"
	"sixlane.dev/sixlane/internal/trace"
	"sixlane.dev/sixlane/internal/wake"
)

// forwarder drives the data plane so that a failover waits for no plan, BGP speaker, disk or API server, and for no
// reading or writing of other tables. Whatever it applies follows the latest health, however old the plan.
type forwarder struct {
	health func() probe.Health

	// busy guards all of the plane but Steer.
	busy  sync.Mutex
	plane dataplane.DataPlane

	steering sync.Mutex
	failover plan.Failover
	policies map[dataplane.PolicyKey]dataplane.Policy
	// overtaken says that a failover has come since the policies were last given to Apply.
	overtaken bool
}

// apply reads back what the data plane really holds first, if it is thorough.
func (f *forwarder) apply(state dataplane.State, failover plan.Failover, thorough bool) error {
	f.busy.Lock()
	defer f.busy.Unlock()
	if thorough {
		f.plane.Distrust()
	}
	f.steering.Lock()
	state.Policies = failover.Policies(f.health())
	f.failover, f.policies, f.overtaken = failover, state.Policies, false
	f.steering.Unlock()

	err := f.plane.Apply(state)

	// A failover may have slipped in just before Apply, which then undid it.
	f.steering.Lock()
	defer f.steering.Unlock()
	if f.overtaken {
		return errors.Join(err, f.plane.Steer(f.policies))
	}
	return err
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
	f.steering.Lock()
	defer f.steering.Unlock()
	policies := f.failover.Policies(f.health())
	if reflect.DeepEqual(policies, f.policies) {
		return nil
	}
	f.policies, f.overtaken = policies, true
	return f.plane.Steer(policies)
}

// Stats is the data plane's.
func (f *forwarder) Stats() (dataplane.Stats, error) {
	f.busy.Lock()
	defer f.busy.Unlock()
	return f.plane.Stats()
}

// Trace is the data plane's.
func (f *forwarder) Trace(packet trace.Packet) (trace.Result, error) {
	f.busy.Lock()
	defer f.busy.Unlock()
	return f.plane.Trace(packet)
}
