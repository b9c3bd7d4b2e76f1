package cni

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/vishvananda/netlink"
	"k8s.io/utils/ptr"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/host"
	"sixlane.dev/sixlane/internal/ipam"
	"sixlane.dev/sixlane/internal/plan"
)

// Plugs says what has become of the pods' interfaces on chains, by port.
func (a *Attacher) Plugs() map[string]plan.Plug {
	leases := a.pool.Leases()
	a.mu.Lock()
	defer a.mu.Unlock()
	plugs := map[string]plan.Plug{}
	for port, failed := range a.unpluggable {
		plugs[port] = plan.Plug{Problem: failed.problem}
	}
	for _, lease := range leases {
		if attachment, exists := a.attached[lease.Holder]; exists && lease.Plug != nil {
			plugs[lease.Plug.Port] = plan.Plug{Link: attachment.Link, End: attachment.End, Done: lease.Plug.Done}
		}
	}
	return plugs
}

// failure is an interface that could not be made.
type failure struct {
	lease   ipam.Lease
	problem string
}

// replugging is the way from the interfaces that pods have on chains to those that they should.
type replugging struct{ remove, amend, add []ipam.Lease }

// Replug gives running pods the interfaces on chains that the terms describe, and takes all others away. A pod that has
// no sandbox yet gets its own in a later call. What cannot be made is told by Plugs. Only one call may be under way.
func (a *Attacher) Replug(terms Terms, retry bool) (changed bool, err error) {
	r := a.compare(terms.Plugs, retry)
	if len(r.remove)+len(r.amend)+len(r.add) == 0 {
		return false, nil
	}
	a.settled.Lock()
	defer a.settled.Unlock()
	r = a.compare(terms.Plugs, retry || len(r.remove) > 0) // what goes may have been in the way
	for _, lease := range r.remove {
		err = errors.Join(err, a.unplug(lease))
	}
	err = errors.Join(err, a.pool.Amend(r.amend...))

	bySandbox := map[string][]ipam.Lease{}
	for _, lease := range r.add {
		bySandbox[lease.ContainerID] = append(bySandbox[lease.ContainerID], lease)
	}
	for _, leases := range bySandbox {
		a.plug(leases, terms)
	}
	return true, err
}

func (a *Attacher) compare(wanted []ipam.Lease, retry bool) (r replugging) {
	leases, held := a.pool.Leases(), map[string]ipam.Lease{}
	for _, lease := range leases {
		if lease.Plug != nil {
			held[lease.Plug.Port] = lease
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	unpluggable := map[string]failure{}
	for _, want := range wanted {
		want, runs := inSandbox(want, leases)
		if !runs {
			continue
		}
		port := want.Plug.Port
		if have, has := held[port]; has && have.Plug.Done && isSameInterface(have, want) {
			want.Plug.Slot, want.Plug.MTU, want.Plug.Done = have.Plug.Slot, have.Plug.MTU, true
			if delete(held, port); !reflect.DeepEqual(have, want) {
				r.amend = append(r.amend, want)
			}
			continue
		}
		if failed, has := a.unpluggable[port]; has && isSameInterface(failed.lease, want) {
			unpluggable[port] = failed
		}
		if unpluggable[port].problem == "" || retry {
			r.add = append(r.add, want)
		}
	}
	a.unpluggable, r.remove = unpluggable, slices.Collect(maps.Values(held))
	return r
}

// inSandbox puts a lease in its pod's latest sandbox.
func inSandbox(lease ipam.Lease, held []ipam.Lease) (ipam.Lease, bool) {
	var parent *ipam.Lease
	for i, other := range held {
		// A runtime may give no UID, and a static pod's is a bare hash that the API server does not use.
		isPods := other.Pod == lease.Pod && (other.PodUID == lease.PodUID || !strings.Contains(other.PodUID, "-"))
		if isPods && other.Owner() == other.Holder && (parent == nil || parent.ContainerID != other.ContainerID) {
			parent = &held[i]
		}
	}
	if parent == nil {
		return lease, false
	}
	plug := *lease.Plug
	lease.ContainerID, lease.Configuration, lease.Netns, lease.Plug, plug.Parent = parent.ContainerID, parent.Configuration, parent.Netns, &plug, parent.Interface
	return lease, true
}

// isSameInterface says whether two leases differ only in what can change under an interface that stays.
func isSameInterface(a, b ipam.Lease) bool {
	return a.Holder == b.Holder && slices.Equal(a.Addresses, b.Addresses) && a.Plug.MAC == b.Plug.MAC &&
		a.Plug.Ethernet == b.Plug.Ethernet && a.Plug.Mode == b.Plug.Mode && ptr.Equal(a.Memif, b.Memif)
}

// plug makes some of one sandbox's interfaces. One that fails leaves nothing behind, and spares the others.
func (a *Attacher) plug(leases []ipam.Lease, terms Terms) {
	netns, err := os.Open(leases[0].Netns)
	if err == nil {
		defer netns.Close()
	}
	for _, lease := range leases {
		problem := fmt.Errorf("%w; see the chart's cni.netnsDir", err)
		if err == nil {
			problem = a.plugOne(lease, netns, terms)
		}
		a.mu.Lock()
		if delete(a.unpluggable, lease.Plug.Port); problem != nil {
			a.unpluggable[lease.Plug.Port] = failure{lease, problem.Error()}
		}
		a.mu.Unlock()
	}
}

func (a *Attacher) plugOne(lease ipam.Lease, netns *os.File, terms Terms) error {
	if slices.ContainsFunc(a.pool.Leases(), func(held ipam.Lease) bool { return held.Holder == lease.Holder }) {
		return fmt.Errorf("it has an interface %s already, so this one needs another name", lease.Interface)
	}
	lease, err := a.pool.Record(lease)
	if err != nil {
		return err
	}
	done := *lease.Plug
	if err = a.wire([]ipam.Lease{lease}, nil, netns, terms); err == nil {
		lease.Plug, done.Done = &done, true
		err = a.pool.Amend(lease)
	}
	if err != nil {
		return errors.Join(err, a.unplug(lease))
	}
	return nil
}

// unplug takes the bridge away too, if the pod is still there.
func (a *Attacher) unplug(lease ipam.Lease) error {
	if netns, err := os.Open(lease.Netns); err == nil {
		defer netns.Close()
		if lease.Plug.Mode == v1alpha1.ModeBridge {
			_ = host.InNamespace(netns, func() error { return host.DeleteLink(bridgeName(lease)) }) // it may be going meanwhile
		}
	}
	return a.remove(lease.Holder)
}

func bridgeName(lease ipam.Lease) string {
	return fmt.Sprintf("%.15s", "br-"+min(lease.Interface, lease.Plug.Partner))
}

// configureFunction runs in the pod's namespace. What the pod changes afterwards is left as it is.
func configureFunction(lease ipam.Lease, link netlink.Link) error {
	switch lease.Plug.Mode {
	case v1alpha1.ModeRoute:
		if lease.Plug.Ethernet {
			return host.Forward()
		}
		return errors.Join(host.Forward(), host.PassTunnelledGSO(lease.Interface))
	case v1alpha1.ModeBridge:
		// With snooping, a neighbour solicitation could be kept from a host that joined before the bridge was there.
		bridge := &netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: bridgeName(lease)}, MulticastSnooping: new(bool)}
		if err := unlessThere(addSilentLink(bridge)); err != nil {
			return fmt.Errorf("bridge %s: %w", bridge.Name, err)
		}
		return netlink.LinkSetMaster(link, bridge)
	}
	return nil
}
