package agent

import (
	"errors"
	"fmt"
	"net/netip"
	"testing"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/plan"
	"sixlane.dev/sixlane/internal/probe"
	"sixlane.dev/sixlane/internal/srv6"
	"sixlane.dev/sixlane/internal/wake"
)

// fakeVPP fails as it is told to, and notes what it is asked.
type fakeVPP struct {
	dataplane.DataPlane
	err   error
	calls []string
}

func (v *fakeVPP) note(call string) error { v.calls = append(v.calls, call); return nil }

func (v *fakeVPP) Apply(state dataplane.State) error {
	return errors.Join(v.note(fmt.Sprint("apply ", len(state.Attachments))), v.err)
}

func (v *fakeVPP) Shortfalls() []dataplane.Shortfall { return nil }
func (v *fakeVPP) Version() string                   { return "26.06" }
func (v *fakeVPP) Close() error                      { return v.note("close") }

func driverOf(t *testing.T, v *fakeVPP) (*vppDriver, *plan.Result) {
	d := &vppDriver{
		open: func() vppPlane { return v }, remove: func() error { return v.note("remove") },
		health: func() probe.Health { return nil }, measured: wake.New(),
	}
	t.Cleanup(func() { _ = d.close() })
	return d, &plan.Result{VPP: &plan.VPPResult{Published: true, Served: v1alpha1.DataPlane{Address: "fd01::2"}, State: dataplane.State{
		Node:        dataplane.Node{Locator: srv6.Locator{Prefix: netip.MustParsePrefix("5f00:0:2001::/48")}},
		Attachments: []dataplane.Attachment{{Link: dataplane.Interface{Name: "sxl1"}}, {Link: dataplane.Interface{Name: "sxl2"}}},
	}}}
}

func TestVPPIsPublishedOnceItServesAndThenWhileItRestarts(t *testing.T) {
	v := &fakeVPP{}
	d, result := driverOf(t, v)
	absent := errors.New("it does not run")
	for _, step := range []struct {
		err  error
		want string
	}{
		{absent, "false true map[sxl1:VPP: it does not run sxl2:VPP: it does not run]"},
		{dataplane.InterfaceError{Link: "sxl2", Err: errors.New("no queue")}, "true false map[sxl2:no queue]"},
		{absent, "true true map[sxl1:VPP: it does not run sxl2:VPP: it does not run]"},
		{nil, "true false map[]"},
	} {
		v.err = step.err
		d.apply(result.VPP, result.Failover, false)
		faults, rest := dataplane.SplitFaults(d.refusals(result))
		if got := fmt.Sprint(d.served != nil, d.problem != nil, faults); got != step.want || rest != nil {
			t.Errorf("after %v: got %s and %v, want %s", step.err, got, rest, step.want)
		}
	}
}

func TestAVPPThatIsDownGivesUpTheDefaultNetwork(t *testing.T) {
	d, result := driverOf(t, &fakeVPP{err: errors.New("it does not run")})
	d.served = &v1alpha1.DataPlane{DefaultNetwork: true, SIDs: []v1alpha1.SID{{Behavior: v1alpha1.BehaviorEnd}, {Behavior: v1alpha1.BehaviorEndDT6}}}
	if d.apply(result.VPP, result.Failover, false); d.served.DefaultNetwork || len(d.served.SIDs) != 1 {
		t.Errorf("it serves %+v", d.served)
	}
}

func TestVPPIsLeftAloneWithNoPlanAndEmptiedWhenItIsToGo(t *testing.T) {
	v := &fakeVPP{}
	d, result := driverOf(t, v)
	err := errors.Join(d.release(), d.release())
	d.apply(result.VPP, result.Failover, false)
	result.VPP.Problem = &plan.Problem{Reason: v1alpha1.ReasonVPPMisconfigured}
	if d.apply(result.VPP, result.Failover, false); d.served == nil || d.problem != result.VPP.Problem {
		t.Errorf("with no plan it serves %v, and has the problem %v", d.served, d.problem)
	}
	err = errors.Join(err, d.release(), d.release())
	if got := fmt.Sprint(v.calls); got != "[remove apply 2 apply 0 close remove]" || err != nil || d.served != nil || d.problem != nil {
		t.Errorf("got %s, %v; the driver is %+v", got, err, d)
	}
}

func TestVPPsFiguresCountWithTheNodes(t *testing.T) {
	stats := dataplane.Stats{Drops: map[string]int64{"NoRoute": 2}, Tables: []dataplane.Table{{Name: "routes", Used: 1, Size: 9}}, Repairs: 1}
	if got := fmt.Sprint(withVPP(stats, stats)); got != "{map[NoRoute:4] [{routes 1 9} {vpp/routes 1 9}] 2 map[]}" {
		t.Errorf("got %s", got)
	}
}
