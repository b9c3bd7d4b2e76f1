package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/chain"
	"sixlane.dev/sixlane/internal/netpol"
	"sixlane.dev/sixlane/internal/nodeapi"
)

// requestsOf returns the chains of which a pod is a client, once each is known to admit it.
func (a *agent) requestsOf(ctx context.Context, pod *netpol.Pod, joins []nodeapi.Join) ([]chain.Request, error) {
	requests, err := chain.ParseRequests(pod.Chains, pod.Namespace, a.nsm)
	if err != nil {
		return nil, err
	}
	for _, request := range requests {
		if slices.ContainsFunc(joins, func(join nodeapi.Join) bool { return join.Interface == request.Interface }) {
			return nil, fmt.Errorf("interface %s is asked for twice: for a Network, and for ServiceChain %s", request.Interface, request.Chain)
		}
		if _, wired := a.memberOf(request, pod); wired {
			continue
		}
		const askAgain = 100 * time.Millisecond
		if err := persistEvery(ctx, askAgain, admissionWait, func() error { return a.view.ChainAdmits(ctx, request.Chain, pod.Namespace) }); err != nil {
			return nil, err
		}
	}
	return requests, nil
}

func (a *agent) memberOf(request chain.Request, pod *netpol.Pod) (v1alpha1.ChainMember, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	id := request.MemberID(pod.UID)
	for _, w := range a.snapshot.Wirings {
		if i := slices.IndexFunc(w.Members, func(m v1alpha1.ChainMember) bool { return m.ID == id }); i >= 0 {
			return w.Members[i], true
		}
	}
	return v1alpha1.ChainMember{}, false
}

// awaitChains lets a client start only once its chains' other nodes have been told of it. A function gets its interfaces
// before it starts too if its wiring has come, as it mostly has.
func (a *agent) awaitChains(ctx context.Context, pod *netpol.Pod, requests []chain.Request) error {
	a.replug(true)
	for _, request := range requests {
		var refusal error
		err := persist(ctx, answerWait, func() error {
			member, _ := a.memberOf(request, pod)
			a.mu.Lock()
			defer a.mu.Unlock()
			port := chain.Port{ChainMember: &member, Side: chain.Out}
			if cause := cmp.Or(member.Refusal, a.result.Chains.Refusals[port.Name()], a.snapshot.Plugs[port.Name()].Problem); cause != "" {
				refusal = errors.New(cause)
			} else if !a.result.Chains.IsPublished(member.ID) {
				return errors.New(cmp.Or(member.Problem, errNoAnswer.Error()))
			}
			return nil
		})
		if err = cmp.Or(refusal, err); err != nil {
			return fmt.Errorf("%s@%s: %w", strings.TrimPrefix(request.Chain.String(), pod.Namespace+"/"), request.Interface, err)
		}
	}
	return nil
}

// replug brings the pods' interfaces on chains, and then their routes, up to date. With retry it tries again what has failed.
func (a *agent) replug(retry bool) {
	a.replugging.Lock()
	defer a.replugging.Unlock()
	terms, err := a.terms()
	if err != nil {
		return
	}
	changed, err := a.attacher.Replug(terms, retry)
	err = errors.Join(err, a.attacher.Reroute(terms))
	a.mu.Lock()
	a.rerouteErr = err
	a.mu.Unlock()
	if changed {
		a.update(false)
	}
}

// followPods runs by itself, since it waits for the pods that are being attached, and they for updates.
func (a *agent) followPods(ctx context.Context) error {
	for retried := time.Now(); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-a.rerouteDue:
		}
		retry := time.Since(retried) >= recheckInterval
		if a.replug(retry); retry {
			retried = time.Now()
		}
	}
}

// reportMembers adds the counters to what the plan says.
func (a *agent) reportMembers() []v1alpha1.MemberReport {
	counted := func(port *v1alpha1.PortStatus) *v1alpha1.PortStatus {
		if port == nil {
			return nil
		}
		counts := a.stats.Proxies[netip.MustParseAddr(port.SID)]
		return &v1alpha1.PortStatus{SID: port.SID, Received: counts.Received, Sent: counts.Sent}
	}
	reports := slices.Clone(a.result.Chains.Reports)
	for i, report := range reports {
		reports[i].In, reports[i].Out = counted(report.In), counted(report.Out)
	}
	return reports
}
