package cli

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/trace"
)

func userPod(namespace, name, node string, addresses ...string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: corev1.PodSpec{NodeName: node}}
	for _, address := range addresses {
		pod.Status.PodIPs = append(pod.Status.PodIPs, corev1.PodIP{IP: address})
	}
	return pod
}

func podsAPI(t *testing.T) client.Reader {
	finished, onHost := userPod("default", "finished", "worker1", "10.244.1.9"), userPod("default", "host", "worker1", "fd11::1000")
	finished.Status.Phase = corev1.PodSucceeded
	onHost.Spec.HostNetwork = true
	service := func(name string, addresses ...string) *corev1.Service {
		return &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}, Spec: corev1.ServiceSpec{
			ClusterIPs: addresses, Ports: []corev1.ServicePort{{Port: 443, Protocol: corev1.ProtocolUDP}, {Port: 80, Protocol: corev1.ProtocolTCP}},
		}}
	}
	return fakeAPI(t, finished, onHost, service("web", "10.96.0.7", "fd00:96::7"), service("headless", "None"),
		runningPod(agentComponent, "worker1"), runningPod(agentComponent, "worker2"),
		crashLoop(runningPod(agentComponent, "broken"), "no bpffs"),
		userPod("default", "client", "worker1", "fd00:244::1:2", "10.244.1.2"),
		userPod("shop", "server", "worker2", "10.244.2.2", "fd00:244::2:2"),
		userPod("default", "pending", ""),
		userPod("default", "orphan", "bare", "10.244.3.2"),
		userPod("default", "stranded", "broken", "10.244.4.2"),
	)
}

func TestTraceAsksTheSourcesNode(t *testing.T) {
	for args, want := range map[string]string{
		"client shop/server":    "worker1 { 10.244.1.2 10.244.2.2 tcp 40000 80 0 0 false};worker1 { fd00:244::1:2 fd00:244::2:2 tcp 40000 80 0 0 false};",
		"shop/server client -4": "worker2 { 10.244.2.2 10.244.1.2 tcp 40000 80 0 0 false};",
		"client shop/server -6 --protocol udp --port 53 --source-port 9 --size 1400": "worker1 { fd00:244::1:2 fd00:244::2:2 udp 9 53 0 1400 false};",
		"client 2001:db8::1 --protocol icmp":                                         "worker1 { fd00:244::1:2 2001:db8::1 icmp 0 0 0 0 false};",
		"client web.shop.svc -6":                                                     "worker1 { fd00:244::1:2 fd00:96::7 tcp 40000 80 0 0 false};",
		"client web.shop.svc.cluster.local -4 --port 443":                            "worker1 { 10.244.1.2 10.96.0.7 udp 40000 443 0 0 false};",
		"client web.shop.svc -4 --protocol udp":                                      "worker1 { 10.244.1.2 10.96.0.7 udp 40000 443 0 0 false};",
		"client ::ffff:192.0.2.1":                                                    "worker1 { 10.244.1.2 192.0.2.1 tcp 40000 80 0 0 false};",
		"host shop/server":                                                           "worker1 { fd11::1000 fd00:244::2:2 tcp 40000 80 0 0 true};",
	} {
		asked := ""
		got := run(t, podsAPI(t), func(node string, packet trace.Packet) (trace.Result, error) {
			asked += strings.Replace(fmt.Sprintf("%s %v;", node, packet), " invalid IP", "", 1) // it has no proxy
			return trace.Result{Packet: packet}, nil
		}, "trace "+args)
		if got.code != 0 || asked != want {
			t.Errorf("%s: asked %s, want %s %s", args, asked, want, got.stderr)
		}
	}
}

func TestTraceSaysWhatIsWrong(t *testing.T) {
	failing := func(string, trace.Packet) (trace.Result, error) { return trace.Result{}, errors.New("not synced") }
	for args, want := range map[string]string{
		"client":                                   "give a source and a destination",
		"nobody client":                            "there is no pod nobody in namespace default",
		"client shop/nobody":                       "there is no pod nobody in namespace shop",
		"10.244.1.2 client":                        "the source must be a pod",
		"client fd00::g":                           `"fd00::g" is not POD, NAMESPACE/POD or an address`,
		"client 10.0.0.0/8":                        "is not POD, NAMESPACE/POD or an address",
		"client web.svc":                           "there is no Service web in namespace default",
		"client headless.shop.svc":                 "shop/headless is a Service with no ClusterIP",
		"client web.shop.svc --port 81":            "web.shop.svc has no such port; it has 443/udp, 80/tcp",
		"client svc/web":                           "a Service is NAME.svc",
		"client shop/web.svc":                      "a Service is NAME.svc",
		"client shop/":                             "is not POD, NAMESPACE/POD or an address",
		"pending client":                           "pod default/pending has no address yet",
		"client finished":                          "pod default/finished has finished",
		"host 192.0.2.1":                           "same family; the source has [fd11::1000] and the destination [192.0.2.1]",
		"client 192.0.2.1 -6":                      "both ends need an IPv6 address",
		"orphan client":                            "node bare has no agent",
		"stranded client":                          "the agent on node broken is not running: it exited with code 1 (Error):\nno bpffs",
		"client shop/server":                       "on node worker1: not synced",
		"client client -4 -6":                      "give -4 or -6",
		"client client --protocol gre":             `"gre" is not tcp`,
		"client client --protocol icmp --port 443": "icmp has no ports",
		"client client --port 0":                   "a port is from 1 to 65535",
		"client client --port 65536":               "out of range",
		"client client -o yaml":                    "must be text or json",
	} {
		if got := run(t, podsAPI(t), failing, "trace "+args); got.code != 1 || got.stdout != "" || !strings.Contains(got.stderr, want) {
			t.Errorf("%s: got %+v, want exit 1 and %q", args, got, want)
		}
	}
}

// steerOrDrop encapsulates IPv4 and drops IPv6, so that one trace shows both.
func steerOrDrop(node string, packet trace.Packet) (trace.Result, error) {
	result := trace.Result{Node: node, Packet: packet, MTU: 1356}
	if packet.Source.Is6() {
		result.Verdict, result.Reason, result.Explanation = trace.VerdictDrop, "NoRoute", "no node has the destination"
		return result, nil
	}
	result.Verdict, result.Explanation = trace.VerdictEncapsulate, "sent to worker2"
	result.Route = &trace.Route{Prefix: netip.MustParsePrefix("10.244.2.0/24"), Node: "worker2"}
	result.Policy = ptr.To(contestedPolicy())
	result.Encapsulation = &trace.Encapsulation{
		Tunnel:   v1alpha1.TunnelSRv6,
		Behavior: v1alpha1.EncapsulationFull, Source: netip.MustParseAddr("fd11::1000"), FlowLabel: 0xbeef, Overhead: 112,
		Interface: "eth0", NextHop: netip.MustParseAddr("fd11::1020"),
		Segments: []trace.Segment{
			{SID: netip.MustParseAddr("fcff:5::1"), Role: "waypoint"},
			{SID: netip.MustParseAddr("fcff:8::1"), Role: "waypoint"},
			{SID: netip.MustParseAddr("fd12::1000"), Role: "address of worker2"},
			{SID: netip.MustParseAddr("5f00:0:1002:e004::"), Role: "End.DT4 of worker2"},
		},
	}
	return result, nil
}

func TestTraceOutput(t *testing.T) {
	wantGolden(t, "trace.txt", run(t, podsAPI(t), steerOrDrop, "trace client shop/server").stdout)
	wantGolden(t, "trace.json", run(t, podsAPI(t), steerOrDrop, "trace client shop/server -o json").stdout)
}

// inALane has a compressed path in IPv4, and none in IPv6.
func inALane(node string, packet trace.Packet) (trace.Result, error) {
	result, err := steerOrDrop(node, packet)
	result.Lane, result.Policy = &trace.Lane{Name: "voice", Color: 100, Reply: packet.Source.Is6(), NoPath: packet.Source.Is6()}, nil
	if packet.Source.Is6() {
		result.Reason, result.Explanation = "LaneHasNoPath", "its fallback is Drop"
		return result, err
	}
	policy, segments := contestedPolicy(), result.Encapsulation.Segments
	policy.Color, segments[0].SID = 100, netip.MustParseAddr("5f00:0:5::")
	result.Policy = &policy
	result.Encapsulation.Segments = []trace.Segment{
		{SID: netip.MustParseAddr("5f00:0:5:1002:e004::"), Role: "container", Holds: []trace.Segment{segments[0], segments[3]}},
	}
	return result, err
}

func TestTraceShowsTheLaneAndWhatAContainerHolds(t *testing.T) {
	wantGolden(t, "trace-lane.txt", run(t, podsAPI(t), inALane, "trace client shop/server --dscp 46").stdout)
}

// throughAService is denied on worker2 in IPv4. In IPv6, its backend's node has no agent.
func throughAService(node string, packet trace.Packet) (trace.Result, error) {
	if node == "worker2" {
		return trace.Result{
			Verdict: trace.VerdictDrop, Reason: trace.ReasonIngressDenied, Explanation: "no rule allows this",
			Ingress: &trace.Judgement{Pod: "shop/server", IsolatedBy: []string{"shop/deny", "shop/huge"}, LeftOut: []string{"shop/huge"}},
		}, nil
	}
	backend, far := netip.MustParseAddrPort("10.244.2.2:8080"), "worker2"
	if packet.Source.Is6() {
		backend, far = netip.MustParseAddrPort("[fd00:244::3:2]:8080"), "bare"
	}
	arrives := packet
	arrives.Destination, arrives.DestinationPort = backend.Addr(), backend.Port()
	return trace.Result{
		Node: node, Packet: packet, Verdict: trace.VerdictEncapsulate, Explanation: "sent to " + far,
		Service: &trace.Service{Name: "shop/web", Backends: 3, Backend: backend},
		Egress:  &trace.Judgement{Pod: "default/client", Allowed: true, IsolatedBy: []string{"default/to-shop"}, AllowedBy: []string{"default/to-shop"}},
		Arrival: &trace.Arrival{Node: far, Packet: arrives},
	}, nil
}

func TestTraceFollowsAServiceToItsBackendsNode(t *testing.T) {
	wantGolden(t, "trace-service.txt", run(t, podsAPI(t), throughAService, "trace client web.shop.svc").stdout)
	wantGolden(t, "trace-service.json", run(t, podsAPI(t), throughAService, "trace client web.shop.svc -o json").stdout)
}

func TestSRPolicyWithNoValidPathSaysWhereTrafficGoes(t *testing.T) {
	invalid := []v1alpha1.CandidateReport{{State: v1alpha1.PathInvalid}}
	for dropping, want := range map[bool]string{true: "drops the traffic", false: "takes the underlay's own path"} {
		lines := policyLines(v1alpha1.PolicyReport{Dropping: dropping, Candidates: invalid})
		if last := lines[len(lines)-1]; !strings.Contains(last, want) {
			t.Errorf("dropping %v: %q", dropping, last)
		}
	}
}

func TestSRPolicyShowsItsBindingSIDProblem(t *testing.T) {
	policy := contestedPolicy()
	policy.BindingSIDProblem = "cafe::1 is taken"
	if first := policyLines(policy)[0]; first != "Binding SID: cafe::1 is taken" {
		t.Errorf("got %q", first)
	}
}
