package ebpf

import (
	"net/netip"
	"slices"
	"testing"
	"time"

	"sixlane.dev/sixlane/internal/dataplane"
)

// spread returns the backend that each of many new connections gets.
func (n *node) spread(f family, count int) (chosen []netip.AddrPort) {
	for i := range count {
		chosen = append(chosen, n.backendOf(f.toService().port(33000+i).tcp(syn)))
	}
	return chosen
}

func TestNodesAgreeAndAChangeMovesFewFlows(t *testing.T) {
	t.Parallel()
	const flows = 2000
	one := newNode(t)
	for _, count := range []int{10, 100} { // one page of the table, and several
		backends := ipv4.backends(count)
		one.apply(ipv4.serving(backends...))
		before := one.spread(ipv4, flows)
		for _, backend := range backends {
			share := len(slices.DeleteFunc(slices.Clone(before), func(b netip.AddrPort) bool { return b != backend }))
			if share < flows/count/3 || share > 2*flows/count {
				t.Errorf("%s has %d of %d flows to %d backends", backend, share, flows, count)
			}
		}

		gone, moved := backends[3], 0
		one.apply(ipv4.serving(slices.Delete(slices.Clone(backends), 3, 4)...))
		after := one.spread(ipv4, flows)
		for i, backend := range after {
			if before[i] != gone && backend != before[i] {
				moved++
			}
		}
		if moved > flows/20 || slices.Contains(after, gone) {
			t.Errorf("%d flows moved between the %d backends that stayed", moved, count-1)
		}

		t.Run("another node", func(t *testing.T) {
			another := newNode(t)
			slices.Reverse(backends)
			another.apply(ipv4.serving(backends...))
			if !slices.Equal(another.spread(ipv4, flows), before) {
				t.Error("it chooses otherwise")
			}
		})
	}
}

func TestFlowsStayPutUnlessTheyAreUDPAndTheirBackendHasGone(t *testing.T) {
	inBothFamilies(t, func(t *testing.T, n *node, f family) {
		all, c := f.backends(9), f.toService()
		first, others := all[0], all[1:]
		n.apply(f.serving(first))
		n.run(n.fromPod(c.tcp(syn)))
		n.run(n.fromPod(c.udp()))
		stays := func(when string, p packet, want bool) {
			t.Helper()
			if got := n.backendOf(p); (got == first) != want {
				t.Errorf("%s, %s went to %s", when, p.next, got)
			}
		}

		n.apply(f.serving(all...))
		stays("with more backends", c.tcp(ack), true)
		stays("with more backends", c.udp(), true)

		n.apply(f.servingAs(dataplane.Service{Pool: dataplane.NewPool(others, all)}))
		stays("while it drains", c.tcp(ack), true)
		stays("while it drains", c.udp(), true)
		if slices.Contains(n.spread(f, 100), first) {
			t.Error("a draining backend got a new connection")
		}

		n.apply(f.serving(others...))
		stays("once it has gone", c.tcp(ack), true)
		stays("once it has gone", c.udp(), false)

		n.apply(usualState())
		stays("once the Service has gone", c.tcp(ack), true)
		n.send(n.fromPod(c.udp())).is(bpfOutcomeSTACK_OUTSIDE)
	})
}

func TestSessionAffinity(t *testing.T) {
	inBothFamilies(t, func(t *testing.T, n *node, f family) {
		all := f.backends(8)
		serve := func(backends, serving []netip.AddrPort) {
			n.apply(f.servingAs(dataplane.Service{Pool: dataplane.NewPool(backends, serving), Affinity: time.Minute}))
		}
		theOne := func(when string) netip.AddrPort {
			t.Helper()
			chosen := slices.Compact(n.spread(f, 50))
			if len(chosen) != 1 {
				t.Fatalf("%s, one client went to %v", when, chosen)
			}
			return chosen[0]
		}
		serve(all[:1], nil)
		theOne("with one backend")
		serve(all, nil)
		n.age(50)
		if got := theOne("with more backends"); got != all[0] {
			t.Errorf("the client moved to %s", got)
		}

		serve(all[1:], all)
		second := theOne("while its backend drains")
		if second == all[0] {
			t.Error("the client stayed with a backend that drains")
		}

		forgotten := false
		for port := 50000; port < 50020; port++ {
			n.age(60)
			forgotten = forgotten || n.backendOf(f.toService().port(port).tcp(syn)) != second
		}
		if !forgotten {
			t.Error("the timeout never passed")
		}
	})
}

// A resolver opens a flow for each query. With two Services in front of one backend, it could use up the ports.
func TestQuietUDPFlowsGiveUpTheirPortsWhenThereAreNoOthers(t *testing.T) {
	inBothFamilies(t, func(t *testing.T, n *node, f family) {
		const attempts = 32
		state, c := f.serving(), f.toService()
		for i := range uint16(attempts + 1) {
			frontend := dataplane.Frontend{Address: netip.AddrPortFrom(c.to, 1+i), Protocol: dataplane.UDP}
			state.Services[frontend] = dataplane.Service{Pool: dataplane.NewPool(f.backends(1), nil)}
		}
		n.apply(state)
		for c.toPort = 1; c.toPort <= attempts; c.toPort++ {
			n.send(n.fromPod(c.udp())).is(bpfOutcomeTO_UNDERLAY)
		}
		n.send(n.fromPod(c.udp())).is(bpfOutcomeDROP_NO_FREE_PORT)

		n.age(10)
		seen := map[flow]bool{n.send(n.fromPod(c.udp())).flow(): true}
		for c.toPort = 2; c.toPort <= attempts; c.toPort++ {
			seen[n.send(n.fromPod(c.udp())).flow()] = true
		}
		if len(seen) != attempts {
			t.Errorf("%d flows have %d ports", attempts, len(seen))
		}
	})
}
