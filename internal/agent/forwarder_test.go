package agent

import (
	"testing"
	"testing/synctest"

	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/plan"
	"sixlane.dev/sixlane/internal/probe"
)

// slowPlane is in the middle of an Apply until it is released.
type slowPlane struct {
	dataplane.DataPlane
	released chan struct{}
	steered  int
}

func (p *slowPlane) Apply(dataplane.State) error { <-p.released; return nil }

func (p *slowPlane) Steer(map[dataplane.PolicyKey]dataplane.Policy) error { p.steered++; return nil }

func TestAFailoverNeitherWaitsForApplyNorIsUndoneByIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		plane, applied := &slowPlane{released: make(chan struct{})}, make(chan error)
		f := &forwarder{plane: plane, health: func() probe.Health { return nil }}
		go func() { applied <- f.apply(dataplane.State{}, plan.Failover{}, false) }()
		synctest.Wait()

		f.policies = map[dataplane.PolicyKey]dataplane.Policy{{Color: 1}: {}} // which the health now overtakes
		if err := f.failOver(); err != nil || plane.steered != 1 {
			t.Errorf("during Apply the plane was steered %d times: %v", plane.steered, err)
		}
		close(plane.released)
		if err := <-applied; err != nil || plane.steered != 2 {
			t.Errorf("after Apply the plane was steered %d times: %v", plane.steered, err)
		}
	})
}
