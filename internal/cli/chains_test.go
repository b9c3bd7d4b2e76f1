package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"sixlane.dev/sixlane/api/v1alpha1"
)

func wiring(name string, spec v1alpha1.ServiceChainSpec, hops []v1alpha1.WiredHop, members ...v1alpha1.ChainMember) *v1alpha1.ChainWiring {
	return &v1alpha1.ChainWiring{
		ObjectMeta: metav1.ObjectMeta{Name: "default." + name},
		Spec:       v1alpha1.ChainWiringSpec{Namespace: "default", Name: name, Chain: spec, Hops: hops, Members: members},
	}
}

func chainClient(pod, node, iface string, hop v1alpha1.HopName, sid string, addresses ...string) v1alpha1.ChainMember {
	return v1alpha1.ChainMember{Role: v1alpha1.RoleClient, Pod: "default/" + pod, Node: node, Interface: iface, Hop: hop, Out: sid, Addresses: addresses}
}

func replica(pod, node string, hop v1alpha1.HopName, in, out string, addresses ...string) v1alpha1.ChainMember {
	return v1alpha1.ChainMember{Role: v1alpha1.RoleReplica, Pod: "default/" + pod, Node: node, Hop: hop, In: in, Out: out, Addresses: addresses, Ready: true}
}

// intranetWiring has a hop that is bypassed, and a replica that is not ready. A SID's second group is its node's number.
func intranetWiring() *v1alpha1.ChainWiring {
	sick, earlier := replica("firewall-c", "worker2", "firewall", "5f00:2::c1", "5f00:2::c2"), chainClient("reborn", "worker1", "eth2", "firewall", "5f00:1::9", "172.16.1.9")
	sick.Ready, earlier.PodUID = false, "earlier"
	refused := chainClient("refused", "worker1", "eth2", "firewall", "")
	refused.Refusal = "no address is free"
	return wiring("intranet", v1alpha1.ServiceChainSpec{
		CIDRs: []v1alpha1.CIDR{"172.16.1.0/24", "fd00:172::/64"}, Routes: []v1alpha1.CIDR{"0.0.0.0/0", "10.30.0.0/16"},
		Hops: []v1alpha1.Hop{{Name: "firewall"}, {Name: "ids", Bypassable: true, Mode: v1alpha1.ModeBridge}, {Name: "gateway", Color: 100, In: "wan"}},
	}, []v1alpha1.WiredHop{{Addresses: []string{"172.16.1.2", "fd00:172::2"}}, {}, {Addresses: []string{"172.16.1.1", "fd00:172::1"}}},
		chainClient("client", "worker1", "eth2", "firewall", "5f00:1::1", "172.16.1.4", "fd00:172::4"),
		chainClient("trusted", "worker2", "eth2", "gateway", "5f00:2::1", "172.16.1.5"),
		chainClient("early", "worker1", "eth2", "firewall", "", "172.16.1.8"), earlier, refused,
		replica("firewall-a", "worker1", "firewall", "5f00:1::a1", "5f00:1::a2", "172.16.1.6"),
		replica("firewall-b", "worker2", "firewall", "5f00:2::b1", "5f00:2::b2", "172.16.1.7"), sick,
		replica("gateway", "worker2", "gateway", "5f00:2::d1", ""))
}

// abroadWiring ends in another cluster.
func abroadWiring() *v1alpha1.ChainWiring {
	return wiring("abroad", v1alpha1.ServiceChainSpec{
		CIDRs: []v1alpha1.CIDR{"172.16.2.0/24"}, Routes: []v1alpha1.CIDR{"10.20.0.0/16", "10.30.0.0/16"}, Color: 7,
		Hops: []v1alpha1.Hop{{Name: "partner", Remote: []v1alpha1.PublishedSID{{SID: "5f00:9:0::e1", Via: "fd00:9::1"}}}},
	}, []v1alpha1.WiredHop{{}}, chainClient("client", "worker1", "eth3", "partner", "5f00:1::2", "172.16.2.1"))
}

// emptyWiring has a hop with no pod, and no addresses for its Ethernet client.
func emptyWiring() *v1alpha1.ChainWiring {
	return wiring("empty", v1alpha1.ServiceChainSpec{Payload: v1alpha1.PayloadEthernet, Hops: []v1alpha1.Hop{{Name: "switch"}}}, []v1alpha1.WiredHop{{}},
		chainClient("client", "worker1", "eth4", "switch", "5f00:1::3", "172.16.3.2"), chainClient("trusted", "worker2", "eth4", "switch", "5f00:2::3"))
}

func serviceChain(name string, conditions []metav1.Condition, summary string, hops ...v1alpha1.HopStatus) *v1alpha1.ServiceChain {
	return &v1alpha1.ServiceChain{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name},
		Status:     v1alpha1.ServiceChainStatus{Conditions: conditions, Summary: summary, Hops: hops, Clients: int32(min(len(hops), 2))},
	}
}

func chainObjects() []client.Object {
	port := func(sid string, received, sent int64) *v1alpha1.PortStatus {
		return &v1alpha1.PortStatus{SID: sid, Received: v1alpha1.Traffic{Packets: received, Bytes: 100 * received}, Sent: v1alpha1.Traffic{Packets: sent, Bytes: 100 * sent}}
	}
	forwarding := ready("True", v1alpha1.ReasonForwarding, "")
	degraded := append(ready("True", v1alpha1.ReasonForwarding, ""), metav1.Condition{
		Type: v1alpha1.ConditionDegraded, Status: "True", Reason: v1alpha1.ReasonHopBypassed, Message: "hop ids has no ready replica, and is bypassed",
	})
	return []client.Object{
		serviceChain("intranet", degraded, "firewall(1) > ids(0) > gateway(1)",
			v1alpha1.HopStatus{Name: "firewall", Ready: 1, Addresses: []string{"172.16.1.2"}, Replicas: []v1alpha1.ReplicaStatus{
				{Pod: "firewall-a", Node: "worker1", State: v1alpha1.ReplicaReady, In: port("5f00:1::a1", 120, 89), Out: port("5f00:1::a2", 90, 100)},
				{Pod: "firewall-d", Node: "worker2", State: v1alpha1.ReplicaRefused, Problem: "it has an interface in already"},
			}},
			v1alpha1.HopStatus{Name: "ids", Bypassed: true},
			v1alpha1.HopStatus{Name: "gateway", Ready: 1, Replicas: []v1alpha1.ReplicaStatus{
				{Pod: "gateway", Node: "worker2", State: v1alpha1.ReplicaReady, In: port("5f00:2::d1", 100, 90)},
			}}),
		serviceChain("abroad", forwarding, "partner(1)", v1alpha1.HopStatus{Name: "partner", Ready: 1}),
		serviceChain("empty", ready("False", v1alpha1.ReasonEmptyHop, "hop switch has no ready replica"), "switch(0)", v1alpha1.HopStatus{Name: "switch"}),
		serviceChain("looped", ready("False", v1alpha1.ReasonLoop, "hop a: in and out are both x"), ""),
		intranetWiring(), abroadWiring(), emptyWiring(),
	}
}

func withObjects(t *testing.T, api client.WithWatch, objects ...client.Object) client.WithWatch {
	for _, object := range objects {
		if err := api.Create(t.Context(), object); err != nil {
			t.Fatal(err)
		}
	}
	return api
}

var (
	errForbidden = apierrors.NewForbidden(schema.GroupResource{Resource: "chainwirings"}, "", errors.New("not for you"))
	errNoKind    = &meta.NoKindMatchError{}
)

// failingOnChains answers so when it is asked to list either kind.
func failingOnChains(api client.WithWatch, err error) client.Reader {
	return interceptor.NewClient(api, interceptor.Funcs{List: func(ctx context.Context, api client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
		switch list.(type) {
		case *v1alpha1.ServiceChainList, *v1alpha1.ChainWiringList:
			return err
		}
		return api.List(ctx, list, options...)
	}})
}

func TestStatusOfChains(t *testing.T) {
	c := healthy()
	c.report.Status.Policies, c.report.Status.Drops, c.policy.Name = nil, nil, ""
	api := withObjects(t, c.api(t), chainObjects()...)
	for file, commandLine := range map[string]string{"status-chains.txt": "status", "status-chains.json": "status -o json"} {
		got := run(t, api, nil, commandLine)
		if got.code != 1 {
			t.Errorf("%s: exit %d with an empty hop", commandLine, got.code)
		}
		wantGolden(t, file, got.stdout)
	}
	if got := run(t, withObjects(t, c.api(t), chainObjects()[0]), nil, "status"); got.code != 0 {
		t.Errorf("a bypassed hop should be only a warning: %+v", got)
	}
}

func TestStatusAndMapDoWithoutChains(t *testing.T) {
	api := withObjects(t, healthy().api(t), square())
	for _, commandLine := range []string{"status", "map"} {
		for err, says := range map[error]bool{errForbidden: true, errNoKind: false} {
			if got := run(t, failingOnChains(api, err), nil, commandLine); got.code != 0 || strings.Contains(got.stdout, chainsForbidden) != says {
				t.Errorf("%s with %v: got %+v", commandLine, err, got)
			}
		}
		if got := run(t, failingOnChains(api, errors.New("etcd is down")), nil, commandLine); got.code != 1 || !strings.Contains(got.stderr, "etcd is down") {
			t.Errorf("%s: got %+v", commandLine, got)
		}
	}
}

func TestManyChainsDoNotHideTheOneInTrouble(t *testing.T) {
	api := healthy().api(t)
	for i := range 50 {
		hop, conditions := v1alpha1.HopStatus{Name: "firewall"}, ready("True", v1alpha1.ReasonForwarding, "")
		for k := range 12 {
			hop.Replicas = append(hop.Replicas, v1alpha1.ReplicaStatus{Pod: fmt.Sprintf("pod-%d-%d", i, k), State: v1alpha1.ReplicaReady})
		}
		if i == 49 {
			hop.Replicas[11].State, conditions = v1alpha1.ReplicaNotReady, ready("False", v1alpha1.ReasonEmptyHop, "")
		}
		withObjects(t, api, serviceChain(fmt.Sprintf("c%02d", i), conditions, "", hop))
	}
	got := run(t, api, nil, "status").stdout
	for _, want := range []string{"REASON\ndefault/c49 ", "pod-49-11", "... and 2 more", "The hops of 40 more ServiceChains", "ServiceChains 49/50"} {
		if !strings.Contains(got, want) {
			t.Errorf("want %q in:\n%s", want, got)
		}
	}
	if all := run(t, api, nil, "status --all").stdout; strings.Count(all, "pod-") != 50*12 {
		t.Errorf("--all leaves replicas out:\n%s", all)
	}
}

func TestMapOfChains(t *testing.T) {
	api := fakeAPI(t, append(chainObjects(), videoLane())...)
	wantGolden(t, "map-chains.txt", run(t, api, nil, "map").stdout)
	wantGolden(t, "map-chains.json", run(t, api, nil, "map intranet default/abroad -o json").stdout)

	withObjects(t, api, square())
	for names, want := range map[string][3]bool{
		"": {true, true, true}, "video": {true, false, false}, "intranet intranet": {false, true, false}, "default/abroad video": {true, false, true},
	} {
		for _, output := range []string{"text", "svg"} {
			got := run(t, api, nil, "map -o "+output+" "+names).stdout
			if has := [3]bool{strings.Contains(got, "backbone"), strings.Count(got, "default/intranet") == 1, strings.Contains(got, "default/abroad")}; has != want {
				t.Errorf("map -o %s %s has the Topology, intranet and abroad: %v, want %v", output, names, has, want)
			}
		}
	}
}

func TestMapOfChainsSaysWhatIsMissing(t *testing.T) {
	api := fakeAPI(t, append(chainObjects(), videoLane())...)
	for _, test := range []struct {
		api               client.Reader
		commandLine, want string
	}{
		{api, "map shop/intranet", `there is no Lane or ServiceChain "shop/intranet"; the cluster has video, default/abroad`},
		{api, "map video", "the cluster has no Topology"},
		{failingOnChains(api, errForbidden), "map", "you may not list ServiceChains, and the cluster has no Topology"},
		{failingOnChains(fakeAPI(t, square()), errForbidden), "map intranet", "and you may not list ServiceChains"},
	} {
		if got := run(t, test.api, nil, test.commandLine); got.code != 1 || !strings.Contains(got.stderr, test.want) {
			t.Errorf("%s: got %+v, want %q", test.commandLine, got, test.want)
		}
	}
}
