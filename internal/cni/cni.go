// Package cni attaches pods to the node: a lease, a veth, and the pod's addresses and routes.
// It acts on the calling thread's network namespace.
package cni

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"slices"
	"sync"

	"github.com/containernetworking/cni/pkg/types"
	current "github.com/containernetworking/cni/pkg/types/100"

	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/host"
	"sixlane.dev/sixlane/internal/ipam"
	"sixlane.dev/sixlane/internal/nodeapi"
)

// Terms are what the node offers a new pod.
type Terms struct {
	Blocks []netip.Prefix
	MTU    int
}

// Attacher keeps the node's leases and pod interfaces in step. It is safe for concurrent use.
type Attacher struct {
	pool *ipam.Pool
	// program makes the data plane hold Attachments, before it returns.
	program func() error

	// An operation holds settled for reading: in the middle of one, a lease may rightly have no interface.
	settled sync.RWMutex

	mu       sync.Mutex
	attached map[ipam.Holder]dataplane.Attachment
}

// NewAttacher returns an Attacher that knows the pods which outlived the last one.
func NewAttacher(pool *ipam.Pool, program func() error) (*Attacher, error) {
	a := &Attacher{pool: pool, program: program}
	return a, a.Collect()
}

// Attachments returns the pod interfaces, in a steady order.
func (a *Attacher) Attachments() []dataplane.Attachment {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.SortedFunc(maps.Values(a.attached), func(x, y dataplane.Attachment) int { return x.Link.Index - y.Link.Index })
}

func holderOf(sandbox nodeapi.Sandbox) ipam.Holder {
	return ipam.Holder{ContainerID: sandbox.ContainerID, Interface: sandbox.Interface}
}

// Add gives a sandbox its interface, whole or not at all.
func (a *Attacher) Add(sandbox nodeapi.Sandbox, netns *os.File, terms Terms) (*current.Result, error) {
	a.settled.RLock()
	defer a.settled.RUnlock()

	lease, err := a.pool.Acquire(ipam.Lease{
		Holder: holderOf(sandbox), Configuration: sandbox.Configuration, Pod: sandbox.Pod, Netns: sandbox.Netns,
		LimitsIngress: sandbox.LimitsIngress, LimitsEgress: sandbox.LimitsEgress,
	}, terms.Blocks)
	if err != nil {
		return nil, err
	}
	attachment, err := a.wire(lease, netns, terms.MTU)
	if err != nil {
		return nil, errors.Join(err, a.remove(lease.Holder))
	}
	return resultOf(lease, attachment, terms.MTU), nil
}

// wire brings the pod's end up last, so that the data plane sees the pod's very first packet.
func (a *Attacher) wire(lease ipam.Lease, netns *os.File, mtu int) (dataplane.Attachment, error) {
	attachment, err := createLinks(lease, netns, mtu)
	if err != nil {
		return attachment, fmt.Errorf("creating interface %s: %w", lease.Interface, err)
	}
	a.mu.Lock()
	a.attached[lease.Holder] = attachment
	a.mu.Unlock()

	if err := a.program(); err != nil {
		return attachment, fmt.Errorf("programming the data plane: %w", err)
	}
	if err := host.InNamespace(netns, func() error { return configurePod(lease) }); err != nil {
		return attachment, fmt.Errorf("configuring interface %s: %w", lease.Interface, err)
	}
	return attachment, nil
}

// Del takes a sandbox's interface away. It is no error if there is none.
func (a *Attacher) Del(sandbox nodeapi.Sandbox) error {
	a.settled.RLock()
	defer a.settled.RUnlock()
	return a.remove(holderOf(sandbox))
}

// remove frees the addresses only once nothing can use them. The data plane forgets them at its next Apply, which
// comes before any other pod has them.
func (a *Attacher) remove(holder ipam.Holder) error {
	if err := host.DeleteLink(nodeapi.LinkName(holder.ContainerID, holder.Interface)); err != nil {
		return err
	}
	a.mu.Lock()
	delete(a.attached, holder)
	a.mu.Unlock()
	return a.pool.Release(holder)
}

// Check returns what Add did, or says what has come undone since.
func (a *Attacher) Check(sandbox nodeapi.Sandbox, netns *os.File) (*current.Result, error) {
	a.settled.RLock()
	defer a.settled.RUnlock()

	leases := a.pool.Leases()
	i := slices.IndexFunc(leases, func(lease ipam.Lease) bool { return lease.Holder == holderOf(sandbox) })
	if i < 0 {
		return nil, types.NewError(types.ErrUnknownContainer, fmt.Sprintf("sandbox %s has no interface %s", sandbox.ContainerID, sandbox.Interface), "")
	}
	attachment, mtu, err := checkLinks(leases[i])
	if err != nil {
		return nil, err
	}
	if err := host.InNamespace(netns, func() error { return checkPod(leases[i]) }); err != nil {
		return nil, err
	}
	return resultOf(leases[i], attachment, mtu), nil
}

// GC removes a configuration's attachments that the runtime no longer knows.
func (a *Attacher) GC(survivors nodeapi.Survivors) error {
	a.settled.Lock()
	defer a.settled.Unlock()

	var problems []error
	for _, lease := range a.pool.Leases() {
		known := slices.Contains(survivors.Attachments, types.GCAttachment{ContainerID: lease.ContainerID, IfName: lease.Interface})
		if lease.Configuration == survivors.Configuration && !known {
			problems = append(problems, a.remove(lease.Holder))
		}
	}
	return errors.Join(problems...)
}
