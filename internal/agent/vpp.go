package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/netip"
	"slices"
	"sync"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/plan"
	"sixlane.dev/sixlane/internal/probe"
	"sixlane.dev/sixlane/internal/wake"
)

// vppPlane is what the agent needs of VPP's data plane.
type vppPlane interface {
	dataplane.DataPlane
	Version() string
	Close() error
}

// vppDriver has VPP's data plane for as long as the node is to run it. Its faults never hold up eBPF's networks.
type vppDriver struct {
	open   func() vppPlane
	remove func() error
	health func() probe.Health
	// measured is raised when the health has changed.
	measured wake.Signal

	// plane is nil while the node runs none.
	plane     vppPlane
	forwarder *forwarder
	stop      func()
	// node is that of the last State that VPP was given.
	node dataplane.Node
	// removed says that the node's stack is known to have nothing of VPP's.
	removed bool

	// served is what has been applied in full at some time, and so stays published while VPP restarts.
	served  *v1alpha1.DataPlane
	applied plan.Applied
	// problem says why VPP takes no pods.
	problem *plan.Problem
	stats   dataplane.Stats
}

func (d *vppDriver) start() {
	d.plane, d.removed = d.open(), false
	d.forwarder = &forwarder{plane: d.plane, health: d.health}
	// A goroutine of its own, so that a VPP that hangs delays no failover in eBPF.
	ctx, cancel := context.WithCancel(context.Background())
	var following sync.WaitGroup
	following.Go(func() { _ = d.forwarder.followHealth(ctx, d.measured) }) // it ends only with its context
	d.stop = func() {
		cancel()
		following.Wait()
	}
}

// close lets go of VPP, which goes on forwarding.
func (d *vppDriver) close() error {
	plane := d.plane
	if plane == nil {
		return nil
	}
	d.stop()
	d.plane, d.forwarder = nil, nil
	return plane.Close()
}

// release has VPP let go of the pods, which are eBPF's from now on. It also cleans up after an earlier agent.
func (d *vppDriver) release() error {
	if d.removed {
		return nil
	}
	if d.plane != nil && d.node.Locator.IsValid() {
		if err := d.forwarder.apply(dataplane.State{Node: d.node}, plan.Failover{}, false); err != nil {
			slog.Info("VPP was not emptied, and may have stopped already", "error", err)
		}
	}
	d.node, d.served, d.applied, d.problem, d.stats = dataplane.Node{}, nil, plan.Applied{}, nil, dataplane.Stats{}
	err := errors.Join(d.close(), d.remove())
	d.removed = err == nil
	return err
}

// apply leaves its outcome in the driver.
func (d *vppDriver) apply(planned *plan.VPPResult, failover plan.Failover, thorough bool) {
	if d.plane == nil {
		d.start()
	}
	// What has gone back to eBPF is withdrawn even if VPP is down, which may well be why it has gone.
	if d.served != nil && d.served.DefaultNetwork && !planned.Served.DefaultNetwork {
		rest := *d.served
		rest.SIDs = slices.DeleteFunc(slices.Clone(rest.SIDs), func(sid v1alpha1.SID) bool { return sid.Behavior != v1alpha1.BehaviorEnd })
		d.served, rest.DefaultNetwork = &rest, false
	}
	before := d.problem
	if d.applied, d.problem = (plan.Applied{}), planned.Problem; d.problem == nil {
		d.problem = d.applyPlanned(planned, failover, thorough)
	}
	if d.problem == nil && before != nil {
		slog.Info("VPP is ready", "version", d.plane.Version())
	} else if d.problem != nil && (before == nil || *before != *d.problem) {
		slog.Warn("VPP is not ready", "reason", d.problem.Reason, "message", d.problem.Message)
	}
}

func (d *vppDriver) applyPlanned(planned *plan.VPPResult, failover plan.Failover, thorough bool) *plan.Problem {
	faults, err := dataplane.SplitFaults(d.forwarder.apply(planned.State, failover, thorough))
	d.node, d.applied = planned.State.Node, plan.Applied{Faults: faults, Shortfalls: d.plane.Shortfalls()}
	if err != nil {
		return plan.Problemf(v1alpha1.ReasonVPPFailed, "VPP: %v", err)
	}
	if d.served = &planned.Served; !planned.Published {
		return plan.Problemf(v1alpha1.ReasonAwaitingSRNode, "the controller has not published the SIDs of the node's VPP yet")
	}
	return nil
}

// refusals returns a dataplane.InterfaceError for each of VPP's interfaces that it does not hold.
func (d *vppDriver) refusals(result *plan.Result) (err error) {
	for link := range result.OnVPPByLink() {
		if d.problem != nil {
			err = errors.Join(err, dataplane.InterfaceError{Link: link, Err: d.problem})
		} else if fault := d.applied.Faults[link]; fault != nil {
			err = errors.Join(err, dataplane.InterfaceError{Link: link, Err: fault})
		}
	}
	return err
}

// readStats keeps the last figures while there is no VPP to ask.
func (d *vppDriver) readStats() {
	if d.plane == nil || d.problem != nil {
		return
	}
	if stats, err := d.forwarder.Stats(); err == nil {
		d.stats = stats
	} else {
		slog.Warn("reading VPP's counters; will try again", "error", err)
	}
}

func (d *vppDriver) report(result *plan.Result) *v1alpha1.VPPReport {
	if result.VPP == nil {
		return nil
	}
	node := result.VPP.State.Node
	return &v1alpha1.VPPReport{
		Version: d.plane.Version(), Uplink: node.Uplinks[0].Name, PodMTU: int32(node.MTU), Interfaces: int32(len(result.OnVPPByLink())),
		Problem: fmt.Sprintf("%.*s", plan.LongestMessage, cmp.Or(d.problem, &plan.Problem{}).Message),
	}
}

// withVPP adds VPP's figures to eBPF's. Its tables stay apart, since each has a limit of its own.
func withVPP(ebpf, vpp dataplane.Stats) dataplane.Stats {
	sum := dataplane.Stats{
		Drops: map[string]int64{}, Tables: slices.Clone(ebpf.Tables), Repairs: ebpf.Repairs + vpp.Repairs, Proxies: map[netip.Addr]dataplane.ProxyCounts{},
	}
	for _, stats := range []dataplane.Stats{ebpf, vpp} {
		maps.Copy(sum.Proxies, stats.Proxies)
		for reason, count := range stats.Drops {
			sum.Drops[reason] += count
		}
	}
	for _, table := range vpp.Tables {
		table.Name = "vpp/" + table.Name
		sum.Tables = append(sum.Tables, table)
	}
	return sum
}
