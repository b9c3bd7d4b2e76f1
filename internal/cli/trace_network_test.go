package cli

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/trace"
)

// tenantsAPI has upf on blue, twice, and on red; and smf on blue, where red still has the lease of an earlier smf.
func tenantsAPI(t *testing.T) client.Reader {
	lease := func(pod, uid, name string, addresses ...string) v1alpha1.Lease {
		return v1alpha1.Lease{PodInterface: v1alpha1.PodInterface{Pod: "default/" + pod, PodUID: uid, Interface: name}, Addresses: addresses}
	}
	share := func(network, node string, leases ...v1alpha1.Lease) *v1alpha1.NetworkShare {
		return &v1alpha1.NetworkShare{
			ObjectMeta: metav1.ObjectMeta{Name: network + "." + node, Labels: map[string]string{v1alpha1.LabelNetwork: network}},
			Spec:       v1alpha1.NetworkShareSpec{Network: network, Node: node, Leases: leases},
		}
	}
	service := func(name, address string, annotations map[string]string) *corev1.Service {
		return &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, Annotations: annotations},
			Spec:       corev1.ServiceSpec{ClusterIPs: []string{address}, Ports: []corev1.ServicePort{{Port: 80, Protocol: corev1.ProtocolTCP}}},
		}
	}
	upf, smf := userPod("default", "upf", "worker1", "10.244.1.2"), userPod("default", "smf", "worker2", "10.244.2.2")
	upf.UID, upf.Annotations = "u", map[string]string{v1alpha1.AnnotationNetworks: "blue, blue, red"}
	smf.UID, smf.Annotations = "s", map[string]string{"k8s.v1.cni.cncf.io/networks": "blue"}
	return fakeAPI(t, upf, smf, runningPod(agentComponent, "worker1"), runningPod(agentComponent, "worker2"),
		&v1alpha1.Network{ObjectMeta: metav1.ObjectMeta{Name: "blue"}}, &v1alpha1.Network{ObjectMeta: metav1.ObjectMeta{Name: "red"}},
		share("blue", "worker1", lease("upf", "u", "net1", "192.168.0.2", "fd00:b::2"), lease("upf", "u", "net2", "192.168.0.3")),
		share("blue", "worker2", lease("smf", "s", "net1", "192.168.0.66", "fd00:b::1:2")),
		share("red", "worker1", lease("upf", "u", "net3", "192.168.0.9")),
		share("red", "worker2", lease("smf", "earlier", "net1", "192.168.0.70"), lease("smf", "s", "refused")),
		service("plain", "10.96.0.7", nil),
		service("ours", "10.96.0.8", map[string]string{v1alpha1.AnnotationNetwork: "blue"}),
		service("calicos", "10.96.0.9", map[string]string{"extensions.projectcalico.org/network": "red"}),
	)
}

func TestTraceChoosesTheNetworkAndItsAddresses(t *testing.T) {
	for args, want := range map[string]string{
		"upf smf":                     " 10.244.1.2 10.244.2.2;",
		"upf smf --network blue":      "blue 192.168.0.2 192.168.0.66;blue fd00:b::2 fd00:b::1:2;",
		"smf upf@net2 --network blue": "blue 192.168.0.66 192.168.0.3;",
		"upf 10.20.0.1 --network red": "red 192.168.0.9 10.20.0.1;",
		"upf ours.svc":                "blue 192.168.0.2 10.96.0.8;",
		"upf calicos.svc":             "red 192.168.0.9 10.96.0.9;",
		"upf 10.96.0.9":               "red 192.168.0.9 10.96.0.9;",
		"smf 10.96.0.9":               " 10.244.2.2 10.96.0.9;",
		"upf 10.96.0.7":               " 10.244.1.2 10.96.0.7;",
	} {
		asked := ""
		got := run(t, tenantsAPI(t), func(_ string, packet trace.Packet) (trace.Result, error) {
			asked += fmt.Sprintf("%s %s %s;", packet.Network, packet.Source, packet.Destination)
			return trace.Result{Packet: packet}, nil
		}, "trace "+args)
		if got.code != 0 || asked != want {
			t.Errorf("%s: asked %q, want %q %s", args, asked, want, got.stderr)
		}
	}
}

func TestTraceSaysWhatIsNotOnTheNetwork(t *testing.T) {
	for args, want := range map[string]string{
		"upf smf --network pink":       "there is no Network pink",
		"upf smf --network red":        "pod default/smf is not on Network red",
		"smf calicos.svc":              "pod default/smf is not on Network red",
		"upf@net3 smf --network blue":  "no interface net3 on Network blue; it has net1, net2",
		"upf@net1 smf":                 "so give --network",
		"upf ours.svc --network red":   "ours.default.svc is on Network blue, and not on Network red",
		"upf plain.svc --network blue": "is on the default network, and not on Network blue",
	} {
		if got := run(t, tenantsAPI(t), nil, "trace "+args); got.code != 1 || !strings.Contains(got.stderr, want) {
			t.Errorf("%s: got %+v, want exit 1 and %q", args, got, want)
		}
	}
}

func TestTraceAsksTheFarNodeOnTheSameNetwork(t *testing.T) {
	agent := func(node string, packet trace.Packet) (trace.Result, error) {
		if node == "worker2" {
			return trace.Result{Verdict: trace.VerdictDeliver, Explanation: "handed to the pod on " + packet.Network}, nil
		}
		return trace.Result{Packet: packet, Arrival: &trace.Arrival{Node: "worker2", Packet: packet}}, nil
	}
	if got := run(t, tenantsAPI(t), agent, "trace upf smf --network blue"); !strings.Contains(got.stdout, "handed to the pod on blue") {
		t.Errorf("got %+v", got)
	}
}

func TestTraceShowsAVPNsNextHops(t *testing.T) {
	agent := func(node string, packet trace.Packet) (trace.Result, error) {
		return trace.Result{
			Node: node, Packet: packet, Verdict: trace.VerdictEncapsulate, Explanation: "sent into the underlay",
			Route: &trace.Route{Prefix: netip.MustParsePrefix("10.20.0.0/16"), NextHops: []trace.NextHop{
				{Address: netip.MustParseAddr("fd00:1::1"), SID: netip.MustParseAddr("fcbb:1:100::")},
				{Address: netip.MustParseAddr("fd00:2::1"), SID: netip.MustParseAddr("fcbb:2:100::"), Color: 100, Chosen: true},
			}},
		}, nil
	}
	wantGolden(t, "trace-vpn.txt", run(t, tenantsAPI(t), agent, "trace upf 10.20.0.1 --network blue --dscp EF").stdout)
}

func TestDSCPByNameOrNumber(t *testing.T) {
	for text, want := range map[string]dscp{"EF": 46, "af11": 10, "AF43": 38, "CS6": 48, "cs0": 0, "LE": 1, "63": 63, "0x2e": 46} {
		if got := dscp(7); got.Set(text) != nil || got != want {
			t.Errorf("%s gives %d, want %d", text, got, want)
		}
	}
	for _, text := range []string{"64", "-1", "AF51", "AF14", "CS8", ""} {
		if err := new(dscp).Set(text); err == nil {
			t.Errorf("%q is taken", text)
		}
	}
}
