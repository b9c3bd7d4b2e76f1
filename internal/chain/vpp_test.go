package chain

import (
	"fmt"
	"strings"
	"testing"

	"sixlane.dev/sixlane/api/v1alpha1"
)

func TestOneReplicaOfAHopOnVPPTakesTheTraffic(t *testing.T) {
	w := newWorld("dataplane: VPP, hops: [name: gateway]")
	young, old, oldest := w.start("shop", "a", "gateway"), w.start("shop", "b", "gateway"), w.start("shop", "c", "gateway")
	young.Created, old.Created, oldest.Created, oldest.Ready = 3, 2, 1, false
	expect := func(want string) {
		t.Helper()
		var states []v1alpha1.ReplicaState
		for _, m := range w.settle().wiring.Replicas(0) {
			states = append(states, w.wiring.State(m))
		}
		if got := fmt.Sprint(states); got != want || w.wiring.Summary() != "gateway(1)" {
			t.Errorf("got %s and %s, want %s", got, w.wiring.Summary(), want)
		}
	}
	expect("[Standby Ready NotReady]")
	oldest.Ready = true
	expect("[Standby Ready Standby]")
	old.Terminating = true
	expect("[Standby NotReady Ready]")
}

func TestAWireHasOneClient(t *testing.T) {
	w := newWorld("dataplane: VPP, payload: Ethernet, hops: [name: gateway]")
	w.join(w.start("shop", "first"), nil)
	w.settle().join(w.start("shop", "another"), nil)
	clients := w.Clients[intranet]
	clients[0], clients[1] = clients[1], clients[0]
	if got := w.settle().wiring.Blemish(); got == nil || !strings.Contains(got.Message, "pod shop/another cannot be a client: a chain of Ethernet with the dataplane VPP is a wire") {
		t.Errorf("got %v", got)
	}
	w.Clients[intranet] = clients[:1]
	w.settle().wantLinks(t, "[another]>[]")
}

func TestAHopWithMemifs(t *testing.T) {
	for spec, want := range map[string]string{
		"dataplane: VPP, hops: [{name: a, in: memif0, out: memif1}, {name: b, in: memif0}]": "Bare Route",
		"dataplane: VPP, hops: [{name: a, out: memif1, mode: Route}, name: b]":              "Route Route",
		"dataplane: VPP, hops: [{name: a, out: memif1, mode: Bridge}, name: b]":             "hop a: memif1 is a memif, which no Linux bridge can hold: take the mode Bare",
		"hops: [name: a, {name: b, in: memif0}]":                                            "hop b: memif0 is a memif, which needs dataplane: VPP on the ServiceChain",
	} {
		w := newWorld(spec)
		got := fmt.Sprint(Spec{&w.object.Spec}.Mode(0), " ", Spec{&w.object.Spec}.Mode(1))
		if w.fault != nil {
			got = w.fault.Message
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", spec, got, want)
		}
	}
}
