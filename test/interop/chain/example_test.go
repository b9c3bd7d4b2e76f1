//go:build interop

// Package chain_test runs examples/chain as a newcomer would.
package chain_test

import (
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/test/e2e/harness"
)

func TestTheChainExampleFiltersTracesAndTakesAHop(t *testing.T) {
	demo := harness.PlayDemo(t, "demo chain")
	harness.Contains(t, demo.Shown, "firewall: 3 of 3 ready", "Hello, 172.16.1.", "Hello, fd00:172::", "The admin page", "no answer",
		"Hop firewall", "End.AD of default/", "handed to pod default/gateway", "now passes the meter", "firewall(3) > meter(1) > gateway(1)", "IN RX")

	var chain v1alpha1.ServiceChain
	harness.Must(t, demo.Client.Get(t.Context(), client.ObjectKey{Namespace: "default", Name: "intranet"}, &chain))
	nodes, dropped := map[string]bool{}, int64(0)
	for _, firewall := range chain.Status.Hops[0].Replicas {
		nodes[firewall.Node] = true
		dropped += firewall.In.Received.Packets - firewall.Out.Sent.Packets
	}
	harness.Equal(t, "how many nodes have a firewall", len(nodes), 3)
	harness.Equal(t, "whether the counters show the rule's drops", dropped > 0, true)

	harness.Contains(t, demo.FollowSuggestions(t), "bytes from 172.16.1.1", "Hop meter", "firewall scaled")
}
