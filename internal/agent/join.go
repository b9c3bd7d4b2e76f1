package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/chain"
	"sixlane.dev/sixlane/internal/cidr"
	"sixlane.dev/sixlane/internal/cni"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/memif"
	"sixlane.dev/sixlane/internal/netpol"
	"sixlane.dev/sixlane/internal/nodeapi"
	"sixlane.dev/sixlane/internal/tenant"
)

const (
	// admissionWait is for a Network or a namespace that was made together with the pod.
	admissionWait = 3 * time.Second
	answerWait    = 10 * time.Second
	joinPoll      = 5 * time.Millisecond
	// mostClaims keeps a node's report within what the API server stores. An announced prefix counts as one more.
	mostClaims = 1500
)

var errNoAnswer = fmt.Errorf("the controller has not answered in %s; see that it runs", answerWait)

// wishes are the further interfaces that one call of the runtime brings.
type wishes struct {
	pod    *netpol.Pod
	joins  []nodeapi.Join
	chains []chain.Request
	// memifs has those of the joins that are, by interface.
	memifs map[string]*dataplane.Memif
}

func (a *agent) wishesOf(ctx context.Context, sandbox nodeapi.Sandbox) (w wishes, err error) {
	if sandbox.Join != nil {
		return a.wishesOfMultus(ctx, sandbox)
	}
	if memif.Is(sandbox.Interface) {
		return w, fmt.Errorf("%s is a memif, which only a Network or a ServiceChain can have", sandbox.Interface)
	}
	if a.installer.CNI.Secondary {
		return w, errors.New(`the chart has cni.secondary, so the configuration must name a "network"`)
	}
	if w.pod, err = a.view.Pod(ctx, sandbox.Pod, sandbox.PodUID); err != nil {
		return w, notReady(err)
	}
	if w.joins, err = tenant.ParseJoins(w.pod.Tenancy.Networks, sandbox.Interface); err != nil {
		return w, err
	}
	if w.memifs, err = memifsOf(w.pod, w.joins); err == nil {
		w.chains, err = a.requestsOf(ctx, w.pod, w.joins)
	}
	return w, err
}

// wishesOfMultus needs the pod only for a memif. Its other annotations are for the call that brings its first interface.
func (a *agent) wishesOfMultus(ctx context.Context, sandbox nodeapi.Sandbox) (wishes, error) {
	w := wishes{joins: []nodeapi.Join{*sandbox.Join}}
	if err := cmp.Or(tenant.CheckName(sandbox.Join.Network), sandbox.Join.Check()); err != nil || !memif.Is(sandbox.Join.Interface) {
		return w, err
	}
	pod, err := a.view.Pod(ctx, sandbox.Pod, sandbox.PodUID)
	if err != nil {
		return w, notReady(err)
	}
	w.memifs, err = memifsOf(pod, w.joins)
	return w, err
}

func memifsOf(pod *netpol.Pod, joins []nodeapi.Join) (memifs map[string]*dataplane.Memif, err error) {
	memifs = map[string]*dataplane.Memif{}
	for _, join := range joins {
		if memifs[join.Interface], err = memif.Read(pod.Memifs, join.Interface); err != nil {
			return nil, err
		}
	}
	return memifs, nil
}

// joining is some claims, from when they are made until their interfaces exist or never will.
type joining struct {
	*agent
	wishes
	own []claim
}

func (a *agent) beginJoining(sandbox nodeapi.Sandbox, asked wishes) *joining {
	j := &joining{agent: a, wishes: asked}
	for i, join := range j.joins {
		j.own = append(j.own, claim{network: join.Network, Claim: v1alpha1.Claim{
			PodInterface: v1alpha1.PodInterface{ID: rand.Text()[:12], Interface: join.Interface, Pod: sandbox.Pod, PodUID: sandbox.PodUID},
			Addresses:    cidr.Texts[string](join.Addresses), Exact: join.Exact, Announced: cidr.Texts[string](join.Announce),
		}})
		if sandbox.Join == nil {
			j.own[i].Slot = int32(i + 1)
		}
	}
	return j
}

// stake makes the claims the node's. It then follows their networks, and reports those that have a number.
func (j *joining) stake() error {
	defer j.update(false)
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, c := range j.own {
		j.pending[c.ID] = c
	}
	size := 0
	for _, c := range j.claims() {
		size += 1 + len(c.Announced)
	}
	if size > mostClaims {
		j.unstake()
		return fmt.Errorf("a node can have %d interfaces and announced prefixes on tenant networks", mostClaims)
	}
	return nil
}

func (j *joining) unstake() {
	for _, c := range j.own {
		delete(j.pending, c.ID)
	}
}

// end withdraws the claims. Those that have their interfaces by now live on in the leases.
func (j *joining) end() {
	if len(j.own) > 0 {
		j.mu.Lock()
		j.unstake()
		j.mu.Unlock()
		j.update(false)
	}
}

// grants asks the controller only once every network has admitted the pod.
func (j *joining) grants(ctx context.Context) ([]cni.Grant, error) {
	if len(j.own) == 0 {
		return nil, nil
	}
	if err := j.stake(); err != nil {
		return nil, err
	}
	if err := persist(ctx, admissionWait, j.admit); err != nil {
		return nil, err
	}
	if err := j.stake(); err != nil {
		return nil, err
	}

	grants := make([]cni.Grant, len(j.own))
	for i, c := range j.own {
		var lease v1alpha1.Lease
		err := persist(ctx, answerWait, func() error {
			var answered bool
			if lease, answered = j.view.Lease(c.network, c.PodInterface); !answered {
				return errNoAnswer
			}
			return nil
		})
		if lease.Refusal != "" {
			err = errors.New(lease.Refusal)
		}
		if err != nil {
			return nil, fmt.Errorf("%s@%s: %w", c.network, c.Interface, err)
		}
		grants[i] = cni.Grant{Join: j.joins[i], Number: c.number, Claim: c.ID, Memif: j.memifs[c.Interface]}
		grants[i].Addresses = cidr.ParseAddresses(lease.Addresses)
	}
	return grants, nil
}

// admit gives each claim its network's number.
func (j *joining) admit() error {
	for i, c := range j.own {
		network, err := j.view.Network(c.network)
		if err != nil {
			return err
		}
		namespace, _, _ := strings.Cut(c.Pod, "/")
		if err := cmp.Or(j.view.Admits(network, namespace), network.Open(), j.checkVPP(network, c.Interface)); err != nil {
			return err
		}
		j.own[i].number = network.Number
	}
	return nil
}

// checkVPP says why an interface cannot have the VPP that it needs, before any address is claimed for it.
func (a *agent) checkVPP(network *tenant.Network, iface string) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case memif.Is(iface) && !network.OnVPP:
		return memif.NeedsVPP(iface, "Network "+network.Name)
	case memif.Is(iface) && a.result.VPP == nil:
		return memif.NoVPP(iface, a.snapshot.Node.Name)
	case network.OnVPP && a.vpp.problem != nil:
		return fmt.Errorf("%s@%s: %w", network.Name, iface, a.vpp.problem)
	}
	return nil
}

// persist tries until there is no error, and else returns the last.
func persist(ctx context.Context, patience time.Duration, try func() error) error {
	return persistEvery(ctx, joinPoll, patience, try)
}

func persistEvery(ctx context.Context, interval, patience time.Duration, try func() error) (err error) {
	timeout := wait.PollUntilContextTimeout(ctx, interval, patience, true, func(context.Context) (bool, error) {
		err = try()
		return err == nil, nil
	})
	return cmp.Or(err, timeout)
}
