//go:build interop

package twolabs

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/lab/topology"
	"sixlane.dev/sixlane/test/e2e/harness"
)

func (s site) startChain(t *testing.T, chain *v1alpha1.ServiceChain, summary string, published int) {
	harness.Must(t, s.Client.Create(t.Context(), chain))
	harness.Eventually(t, "ServiceChain "+chain.Name, func() error {
		err := s.Client.Get(t.Context(), client.ObjectKeyFromObject(chain), chain)
		if status := chain.Status; err == nil && (status.Summary != summary || len(status.Published) != published) {
			return fmt.Errorf("it is %+v", status)
		}
		return err
	})
}

// testChain leads a client through two replicas of a function in one cluster, to two of a gateway in the other.
func testChain(t *testing.T, near, far site, payload v1alpha1.Payload) {
	const nearRanges, farRanges = `[172.16.1.0/24, "fd00:172:1::/64"]`, `[172.16.2.0/24, "fd00:172:2::/64"]`
	name, mode := strings.ToLower(string(payload)), map[v1alpha1.Payload]string{v1alpha1.PayloadIP: "Route", v1alpha1.PayloadEthernet: "Bridge"}[payload]
	var functions, gateways []harness.Pod
	for _, node := range []string{topology.Worker1, topology.Worker2} {
		functions = append(functions, near.StartPod(t, harness.NewFunction(name+"-"+node, node, name)))
		gateways = append(gateways, far.StartPod(t, harness.NewFunction(name+"-"+node, node, name)))
	}
	abroad := harness.NewChain(t, name, fmt.Sprintf("{payload: %s, cidrs: %s, hops: [name: %s], publish: {clients: %s}}", payload, farRanges, name, nearRanges))
	far.startChain(t, abroad, name+"(2)", 3)
	home := harness.NewChain(t, name, fmt.Sprintf("{payload: %s, cidrs: %s, routes: %s, hops: [{name: %s, mode: %s}]}", payload, nearRanges, farRanges, name, mode))
	home.Spec.Hops = append(home.Spec.Hops, v1alpha1.Hop{Name: "abroad", Remote: abroad.Status.Published})
	near.startChain(t, home, name+"(2) > abroad(3)", 0)

	const blockedPort = 23
	var servers []*harness.Server
	for i, gateway := range gateways {
		servers = append(servers, gateway.AsLastHop(abroad).Serve(t, harness.EchoPort))
		gateway.AsLastHop(abroad).Serve(t, blockedPort)
		if payload == v1alpha1.PayloadIP {
			functions[i].Filter(t, blockedPort) // whose state needs both directions
		}
	}
	pod := near.StartPod(t, harness.NewClient(name+"-client", topology.Master, name))
	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		to := servers[0].Address(family)
		pod.Reach(t, to)
		for range 40 {
			harness.Must(t, pod.Echo("tcp", to, 100_000))
		}
		harness.Must(t, pod.Echo("udp", to, 4000))
		for i, server := range servers {
			if len(server.Clients()) == 0 {
				t.Errorf("%s has had no flow", gateways[i].Name)
			}
		}
		if payload == v1alpha1.PayloadIP {
			pod.Lose(t, gateways[0].AsLastHop(abroad).At(family, blockedPort))
		}
	})
}
