package chains

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"sixlane.dev/sixlane/internal/trace"
	"sixlane.dev/sixlane/test/e2e/harness"
)

func TestTraceNamesTheReplicaThatPacketsMeet(t *testing.T) {
	chain := createChain(t, "intranet", ranges+", routes: [0.0.0.0/0], hops: [{name: spare, bypassable: true}, name: firewall, name: gateway]")
	pods := harness.StartPods(t, harness.NewClient("client", worker1, "intranet@eth2"), harness.NewFunction("gateway", master, "gateway"),
		harness.NewPod("near", worker1), harness.NewPod("far", worker2))
	client, firewalls := pods[0], map[string]harness.Pod{"default/near": pods[2], "default/far": pods[3]}
	enlist(t, pods[2])
	enlist(t, pods[3])
	harness.AwaitChain(t, chain, forwarding, "spare(0) > firewall(2) > gateway(1)")
	server := pods[1].AsLastHop(chain).Serve(t, harness.EchoPort)
	awaitFlowsThrough(t, client, server, pods[2:]...)

	// Each flow is traced before it exists, until both replicas have been foretold. The ports are below the kernel's own.
	foretold := map[string]bool{}
	for port := uint16(20000); len(foretold) < len(firewalls); port++ {
		if port == 20030 {
			t.Fatalf("every trace names %v", foretold)
		}
		to := server.Address(harness.Families[port%2])
		result := harness.SixlaneJSON[[]trace.Result](t, "trace", "client", to.Addr().String(), "--port", fmt.Sprint(to.Port()), "--source-port", fmt.Sprint(port))[0]
		way := result.Chain
		if way == nil || len(way.Hops) != 3 || !way.Hops[0].Bypassed || way.Hops[2].Pod != "default/gateway" || way.Verdict != trace.VerdictDeliver {
			t.Fatalf("the way to %s is %+v", to, way)
		}
		flow := flows{port: client.DialFrom(t, "tcp", netip.AddrPortFrom(result.Packet.Source, port), to)}
		for name, firewall := range firewalls {
			harness.Equal(t, fmt.Sprintf("whether %s has the flow from port %d", name, port), len(flow.through(t, firewall)) == 1, name == way.Hops[1].Pod)
		}
		foretold[way.Hops[1].Pod] = true
		harness.Equal(t, "whether the first stretch has a header", way.Hops[1].Encapsulation != nil, way.Hops[1].Node != worker1)
	}

	harness.Contains(t, harness.Sixlane(t, "trace", "client", "192.0.2.1"), "Hop gateway", "End.AD of default/gateway@in")
	if shown := harness.Sixlane(t, "trace", "client", harness.IPv4.Pick(pods[1].Addresses).String()); strings.Contains(shown, "Hop ") {
		t.Errorf("the chain's default route has taken a pod's address:\n%s", shown)
	}
}
