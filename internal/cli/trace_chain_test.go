package cli

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/trace"
)

func chainsAPI(t *testing.T) client.WithWatch {
	user := userPod("default", "client", "worker1", "10.244.1.2")
	user.Annotations = map[string]string{v1alpha1.AnnotationChains: "intranet@eth2, abroad@eth3, empty@eth4"}
	objects := append(chainObjects(), user, runningPod(agentComponent, "worker1"), runningPod(agentComponent, "worker2"))
	for node, pods := range map[string][]string{"worker1": {"firewall-a", "early", "reborn", "refused"}, "worker2": {"trusted", "gateway"}} {
		for _, pod := range pods {
			objects = append(objects, userPod("default", pod, node, "10.244.2.2"))
		}
	}
	return fakeAPI(t, objects...)
}

// chainAgent sends IPv4 to the firewall on the client's node, and IPv6 to the other.
func chainAgent(node string, packet trace.Packet) (trace.Result, error) {
	result := trace.Result{Node: node, Packet: packet, MTU: 1324, Verdict: trace.VerdictDeliver, Explanation: "handed to the pod"}
	if !packet.Proxy.IsValid() {
		return result, nil
	}
	if pods := netip.MustParsePrefix("10.244.0.0/16"); pods.Contains(packet.Destination) {
		result.OutrankedBy = pods
	}
	next := map[string]string{
		"5f00:1::1": "5f00:1::a1", "5f00:1::a2": "5f00:2::d1", "5f00:2::b2": "5f00:2::d1", "5f00:2::1": "5f00:2::d1", "5f00:1::2": "5f00:9::e1",
	}[packet.Proxy.String()]
	if next == "" {
		result.Verdict, result.Reason, result.Explanation = trace.VerdictDrop, "NoNextHop", "the chain has no one to take it"
		return result, nil
	} else if next == "5f00:1::a1" && packet.Source.Is6() {
		next = "5f00:2::b1"
	}
	if result.Neighbor = netip.MustParseAddr(next); next[:6] != packet.Proxy.String()[:6] {
		result.Verdict, result.Explanation = trace.VerdictEncapsulate, "encapsulated and sent into the underlay"
		result.Encapsulation = &trace.Encapsulation{
			Tunnel:   v1alpha1.TunnelSRv6,
			Behavior: "H.Encaps", Source: netip.MustParseAddr("fd11::1000"), FlowLabel: 0xbeef, Overhead: 80, Interface: "eth0", NextHop: netip.MustParseAddr("fd11::1"),
			Segments: []trace.Segment{{SID: packet.Proxy, Role: "End.AD of the sender"}, {SID: result.Neighbor, Role: "End.AD of the receiver"}},
		}
	}
	return result, nil
}

func TestTraceShowsAChain(t *testing.T) {
	var text string
	for _, args := range []string{"--chain intranet client gateway", "client 10.20.0.1", "client@eth4 172.16.3.1", "trusted@eth2 10.244.2.2"} {
		got := run(t, chainsAPI(t), chainAgent, "trace "+args)
		text += fmt.Sprintf("$ sixlane trace %s\n%s%s\n", args, got.stdout, got.stderr)
	}
	wantGolden(t, "trace-chain.txt", text)
	wantGolden(t, "trace-chain.json", run(t, chainsAPI(t), chainAgent, "trace client 172.16.1.1 -o json").stdout)
}

func TestTraceChoosesTheChainAndFollowsIt(t *testing.T) {
	const toGateway = "worker1 5f00:1::1 172.16.1.4 172.16.1.1;worker1 5f00:1::a2 172.16.1.4 172.16.1.1;"
	for args, want := range map[string]string{
		"client 172.16.1.1":                          toGateway,
		"client gateway -4 --chain default/intranet": toGateway,
		"client@eth2 gateway -4":                     toGateway,
		"client gateway@wan -4":                      toGateway,
		"client fd00:172::1":                         "worker1 5f00:1::1 fd00:172::4 fd00:172::1;worker2 5f00:2::b2 fd00:172::4 fd00:172::1;",
		"client@eth2 firewall-a -4":                  "worker1 5f00:1::1 172.16.1.4 172.16.1.2;",
		"firewall-a@out gateway":                     "worker1 5f00:1::a2 172.16.1.6 172.16.1.1;",
		"client 10.20.0.1":                           "worker1 5f00:1::2 172.16.2.1 10.20.0.1;",
		"client 10.30.0.1":                           "worker1 5f00:1::1 172.16.1.4 10.30.0.1;worker1 5f00:1::a2 172.16.1.4 10.30.0.1;",
		"client 10.30.0.1 --chain abroad":            "worker1 5f00:1::2 172.16.2.1 10.30.0.1;",
		"client 10.244.2.2":                          "worker1 5f00:1::1 172.16.1.4 10.244.2.2;worker1 invalid IP 10.244.1.2 10.244.2.2;",
		"client gateway":                             "worker1 invalid IP 10.244.1.2 10.244.2.2;",
	} {
		asked := ""
		got := run(t, chainsAPI(t), func(node string, packet trace.Packet) (trace.Result, error) {
			asked += fmt.Sprintf("%s %s %s %s;", node, packet.Proxy, packet.Source, packet.Destination)
			return chainAgent(node, packet)
		}, "trace "+args)
		if got.code != 0 || asked != want {
			t.Errorf("%s: asked %q, want %q %s", args, asked, want, got.stderr)
		}
	}
}

func TestTraceSaysWhatIsNotOnTheChain(t *testing.T) {
	for args, want := range map[string]string{
		"client gateway --chain nowhere":                 "there is no ServiceChain nowhere in namespace default",
		"client gateway --chain a/b/c":                   `--chain: "a/b/c" is not NAME or NAMESPACE/NAME`,
		"client gateway --chain looped":                  "ServiceChain default/looped is not in force (Loop): hop a: in and out are both x",
		"client gateway --chain intranet --network blue": "give --network or --chain",
		"firewall-a gateway --chain intranet":            "pod default/firewall-a is not a client of ServiceChain default/intranet",
		"reborn gateway --chain intranet":                "pod default/reborn is not a client",
		"refused gateway --chain intranet":               "cannot be a client: no address is free",
		"early gateway --chain intranet":                 "does not have its interface eth2 on ServiceChain default/intranet yet",
		"client@eth3 gateway --chain intranet":           "no interface eth3 on ServiceChain default/intranet; it has eth2",
		"client@eth2 gateway@in":                         "no interface in on ServiceChain default/intranet; it has wan",
		"client@eth9 gateway":                            "@eth9 names no interface on a ServiceChain",
		"client@eth2 trusted":                            "pod default/trusted serves no hop",
		"gateway@wan client":                             "faces the clients",
		"trusted@eth4 172.16.3.1":                        "has no address on ServiceChain default/empty",
		"trusted@eth2 fd00:172::1":                       "both ends need an address of the same family",
	} {
		if got := run(t, chainsAPI(t), chainAgent, "trace "+args); got.code != 1 || got.stdout != "" || !strings.Contains(got.stderr, want) {
			t.Errorf("%s: got %+v, want exit 1 and %q", args, got, want)
		}
	}
	hidden := failingOnChains(chainsAPI(t), errForbidden)
	if got := run(t, hidden, chainAgent, "trace client gateway --chain intranet"); got.code != 1 || !strings.Contains(got.stderr, "not for you") {
		t.Errorf("a user who may not look, with --chain: %+v", got)
	}
	if got := run(t, hidden, chainAgent, "trace client 10.244.2.2"); got.code != 0 {
		t.Errorf("a user who may not look, on the pod network: %+v", got)
	}
}

func TestAChainIsTracedAsFarAsItCanBe(t *testing.T) {
	for want, second := range map[string]fakeAgent{
		"unknown: not synced": func(string, trace.Packet) (trace.Result, error) { return trace.Result{}, errors.New("not synced") },
		"unknown: node worker1 sends to 5f00:1::a1, which is no later hop's": func(node string, _ trace.Packet) (trace.Result, error) {
			return trace.Result{Node: node, Verdict: trace.VerdictDeliver, Neighbor: netip.MustParseAddr("5f00:1::a1")}, nil
		},
		"unknown: node worker1 names no next interface": func(node string, _ trace.Packet) (trace.Result, error) {
			return trace.Result{Node: node, Verdict: trace.VerdictStack}, nil
		},
		"Drop (TooBig)": func(node string, _ trace.Packet) (trace.Result, error) {
			return trace.Result{Node: node, Verdict: trace.VerdictDrop, Reason: "TooBig", Neighbor: netip.MustParseAddr("5f00:2::d1")}, nil
		},
	} {
		got := run(t, chainsAPI(t), func(node string, packet trace.Packet) (trace.Result, error) {
			if packet.Proxy.String() == "5f00:1::1" {
				return chainAgent(node, packet)
			}
			return second(node, packet)
		}, "trace client 172.16.1.1")
		if got.code != 0 || !strings.Contains(got.stdout, "pod default/firewall-a") || !strings.Contains(got.stdout, want) {
			t.Errorf("got %+v, want the first hop and %q", got, want)
		}
	}
}
