package chain

import (
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/netpol"
	"sixlane.dev/sixlane/internal/proptest"
	"sixlane.dev/sixlane/internal/srv6"
)

var (
	intranet = Key{"shop", "intranet"}
	locator  = srv6.NewLocator(netip.MustParsePrefix("5f00::/32"), 0x1000)
)

// world is a cluster with one node, and one chain whose hops select pods by the label that is their name.
type world struct {
	Cluster
	object *v1alpha1.ServiceChain
	wiring Wiring
	fault  *Fault
}

func newWorld(spec string) *world {
	w := &world{Cluster: Cluster{
		Pods: map[string][]*netpol.Pod{}, Clients: map[Key][]Client{}, Locators: []srv6.Locator{locator},
		Nodes: []Node{{Name: "node", Ready: true, Reports: map[string]v1alpha1.MemberReport{}}},
	}}
	return w.edit(spec)
}

func (w *world) edit(spec string) *world {
	w.object = &v1alpha1.ServiceChain{ObjectMeta: metav1.ObjectMeta{Namespace: intranet.Namespace, Name: intranet.Name}}
	if err := yaml.UnmarshalStrict([]byte("{"+spec+"}"), &w.object.Spec); err != nil {
		panic(err)
	}
	for i, hop := range w.object.Spec.Hops {
		if hop.PodSelector == nil && hop.Remote == nil {
			w.object.Spec.Hops[i].PodSelector = &metav1.LabelSelector{MatchLabels: map[string]string{string(hop.Name): "yes"}}
		}
	}
	return w.resolve()
}

func (w *world) start(namespace, name string, hops ...string) *netpol.Pod {
	pod := &netpol.Pod{Namespace: namespace, Name: name, UID: name, Node: "node", Ready: true, Labels: labels.Set{}}
	for _, hop := range hops {
		pod.Labels[hop] = "yes"
	}
	w.Pods[namespace] = append(w.Pods[namespace], pod)
	return pod
}

func (w *world) join(pod *netpol.Pod, asked labels.Set) {
	w.Clients[intranet] = append(w.Clients[intranet], Client{Request{intranet, "eth1", asked}, pod, 1})
}

func (w *world) resolve() *world {
	w.wiring, w.fault = w.Resolve(w.object, w.wiring)
	return w
}

// settle lets the node serve all that it should.
func (w *world) settle() *world {
	for i := range w.resolve().wiring.Members {
		var report v1alpha1.MemberReport
		for _, port := range w.wiring.Ports(&w.wiring.Members[i]) {
			if status := (&v1alpha1.PortStatus{SID: locator.ProxySID(uint16(dataplane.IDOf([]byte(port.Name())))).String()}); port.Side == In {
				report.In = status
			} else {
				report.Out = status
			}
		}
		w.Nodes[0].Reports[w.wiring.Members[i].ID] = report
	}
	return w.resolve()
}

func (w *world) wantLinks(t *testing.T, want string) {
	t.Helper()
	names := func(ports []Port) (names []string) {
		for _, port := range ports {
			names = append(names, strings.TrimPrefix(port.Pod, "shop/"))
		}
		return names
	}
	var links []string
	for _, link := range w.wiring.Links() {
		links = append(links, fmt.Sprint(names(link.Upstream), ">", names(link.Downstream)))
	}
	if got := strings.Join(links, " "); got != want {
		t.Errorf("the links are %s, want %s", got, want)
	}
}

func TestBadSpecsAreRefusedWithTheirCause(t *testing.T) {
	const far = "remote: [sid: '5f00:0:2000:fc01::']"
	for spec, want := range map[string]string{
		"hops: [name: a, name: a, name: b]":                                                   "Loop hop a: an earlier hop has the same name",
		"hops: [name: a, {name: b, podSelector: {matchLabels: {a: 'yes'}}}]":                  "Loop hop b: it has the pods and the interfaces of hop a",
		"hops: [{name: a, in: x, out: x}, name: b]":                                           "Loop hop a: in and out are both x",
		"hops: [{name: a, remote: [sid: '5f00:0:1000:fc01::']}]":                              "Loop hop a: 5f00:0:1000:fc01:: is one of this cluster's own",
		"hops: [{name: a, remote: [sid: '5f00:0:2000:e010::']}]":                              "InvalidSpec hop a: 5f00:0:2000:e010:: is not a SID such as",
		"hops: [{name: a, remote: [sid: '5f00:0:9:fc01::']}]":                                 "is not a SID such as",
		"hops: [{name: a, remote: [{sid: '5f00:0:2000:fc01::', via: 'ff02::1'}]}]":            "via: ff02::1 is not a routable",
		"hops: [{name: a, remote: [{sid: '5f00:0:2000:fc01::', via: '5f00:0:1000:fc01::'}]}]": "Loop hop a: via",
		"hops: [{name: a, " + far + "}, name: b]":                                             "a remote hop must come last",
		"hops: [{name: a, " + far + "}], publish: {}":                                         "needs a hop of its own",
		"hops: [{name: a, bypassable: true}]":                                                 "cannot be bypassed",
		"hops: [{name: a, mode: Bridge}]":                                                     "nothing to bridge",
		"hops: [{name: a, mode: Route}, name: b], payload: Ethernet":                          "only the last hop can have the mode Route",
		"hops: [{name: a, in: eth0}]":                                                         "every pod has an interface eth0",
		"hops: [{name: a, podSelector: {matchLabels: {'a b': c}}}]":                           "hop a: podSelector:",
		"hops: [name: a], entries: [{labels: {k: v}, hop: b}]":                                "entries[0]: there is no hop b",
		"hops: [name: a], cidrs: [10.0.0.0/24], routes: ['::/0']":                             "routes: ::/0 needs a range of its family",
		"hops: [name: a], cidrs: [224.0.0.0/24]":                                              "not a unicast range",
		"hops: [" + strings.Repeat("name: a, ", 17) + "]":                                     "it has 17 hops",
	} {
		w := newWorld(spec)
		if w.fault == nil || w.wiring.ChainWiringSpec != nil || !strings.Contains(w.fault.Reason+" "+w.fault.Message, want) {
			t.Errorf("%s gives %+v, want %q", spec, w.fault, want)
		}
	}
}

func TestHopsAreInsertedBypassedAndEntered(t *testing.T) {
	w := newWorld("cidrs: [10.0.0.0/24], hops: [{name: fw, bypassable: true}, name: gw], entries: [{labels: {k: v}, hop: gw}]")
	firewall := w.start("shop", "fw1", "fw")
	w.start("shop", "gw1", "gw")
	w.start("shop", "ids1", "ids")
	w.start("other", "impostor", "fw")
	w.join(w.start("shop", "plain"), labels.Set{"k": "other"})
	w.join(w.start("shop", "trusted"), labels.Set{"k": "v", "more": "x"})
	w.join(w.start("other", "outsider"), nil)
	w.settle().wantLinks(t, "[plain]>[fw1] [fw1 trusted]>[gw1]")

	firewall.Ready = false
	w.resolve().wantLinks(t, "[plain trusted]>[gw1]")
	if blemish := w.wiring.Blemish(); w.wiring.Break() != nil || blemish == nil || blemish.Reason != v1alpha1.ReasonHopBypassed {
		t.Errorf("the chain says %v and %v", w.wiring.Break(), blemish)
	}

	firewall.Ready = true
	w.edit("cidrs: [10.0.0.0/24], hops: [name: fw, name: gw, name: ids]").wantLinks(t, "[plain trusted]>[fw1] [fw1]>[gw1]")
	if got := w.wiring.Summary(); got != "fw(1) > gw(1) > ids(0)" || w.wiring.Break().Reason != v1alpha1.ReasonPending {
		t.Errorf("while a hop joins, the chain is %s: %v", got, w.wiring.Break())
	}
	w.settle().wantLinks(t, "[plain trusted]>[fw1] [fw1]>[gw1] [gw1]>[ids1]")

	w.edit("cidrs: [10.0.0.0/24], hops: [name: empty, name: gw]").wantLinks(t, "[plain trusted]>[] []>[gw1]")
	w.edit("hops: [name: gw, name: gw]").wantLinks(t, "[plain trusted]>[] []>[gw1]")
}

func TestOneReplicaIsEnoughForAHopToJoin(t *testing.T) {
	w := newWorld("cidrs: [10.0.0.0/24], hops: [name: gw]")
	w.start("shop", "gw1", "gw")
	w.start("shop", "fw1", "fw")
	w.start("shop", "stranded", "fw").Node = "unheard-of"
	w.settle().edit("cidrs: [10.0.0.0/24], hops: [name: fw, name: gw]").wantLinks(t, "[]>[gw1]")
	w.settle().wantLinks(t, "[]>[fw1 stranded] [fw1 stranded]>[gw1]")
}

func TestAPodInTwoRolesIsALoop(t *testing.T) {
	w := newWorld("cidrs: [10.0.0.0/24], hops: [name: a, name: b, {name: c, in: third}]")
	w.start("shop", "twice", "a", "b", "c")
	w.join(w.start("shop", "client", "b"), nil)
	w.settle().wantLinks(t, "[client]>[twice] [twice]>[] []>[twice]")
	for _, m := range w.wiring.Replicas(1) {
		if !strings.Contains(m.Refusal, "loop") {
			t.Errorf("%s has the refusal %q", m.Pod, m.Refusal)
		}
	}
}

func TestNewcomersPastALimitAreRefused(t *testing.T) {
	w := newWorld("cidrs: [10.0.0.0/16], hops: [name: gw]")
	for _, prefix := range []string{"old", "new"} {
		for i := range MaxClients {
			w.join(w.start("shop", fmt.Sprint(prefix, "-client", i)), nil)
		}
		for i := range dataplane.MaxReplicas {
			w.start("shop", fmt.Sprint(prefix, "-replica", i), "gw")
		}
		slices.Reverse(w.Pods["shop"])
		slices.Reverse(w.Clients[intranet])
		w.settle()
	}
	for _, m := range w.wiring.Members {
		if strings.Contains(m.Refusal, "can have") != strings.Contains(m.Pod, "new") {
			t.Fatalf("%s has the refusal %q", m.Pod, m.Refusal)
		}
	}
	if got, want := len(w.wiring.Members), MaxClients+dataplane.MaxReplicas+2*mostRefused; got != want {
		t.Errorf("the wiring has %d members, want %d", got, want)
	}
}

func TestGatesStayWhereTheyAre(t *testing.T) {
	w := newWorld("cidrs: [10.0.0.0/24], hops: [name: gw], publish: {}").settle()
	published := *w.wiring.Published()[0]
	w.Nodes = []Node{{Name: "a", Ready: true}, {Name: "b"}, {Name: "c", Ready: true}, {Name: "d", Ready: true}, {Name: "e", Ready: true}, {Name: "node"}}
	var nodes []string
	for _, gate := range w.resolve().wiring.WithRole(v1alpha1.RoleGate) {
		nodes = append(nodes, gate.Node)
	}
	if fmt.Sprint(nodes) != "[a c d node]" || w.wiring.Published()[0].In != published.In {
		t.Errorf("the gates are on %v, and publish %v", nodes, w.wiring.Published())
	}
}

func TestAddressesAreNeverDoubledAndNeverMove(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		const ranges = "cidrs: [10.0.0.0/28, 'fd00::/124'], "
		w, pods, had := newWorld(ranges+"hops: [name: a]"), 0, map[string][]string{}
		t.Repeat(map[string]func(*rapid.T){
			"start": func(t *rapid.T) {
				pods++
				if hop := rapid.SampledFrom([]string{"a", "b", "c", ""}).Draw(t, "hop"); hop != "" {
					w.start("shop", fmt.Sprint("pod", pods), hop)
				} else {
					w.join(w.start("shop", fmt.Sprint("pod", pods)), nil)
				}
			},
			"stop": func(t *rapid.T) {
				name := fmt.Sprint("pod", rapid.IntRange(0, pods).Draw(t, "pod"))
				w.Pods["shop"] = slices.DeleteFunc(w.Pods["shop"], func(pod *netpol.Pod) bool { return pod.Name == name })
				w.Clients[intranet] = slices.DeleteFunc(w.Clients[intranet], func(c Client) bool { return c.Pod.Name == name })
			},
			"reorder": func(t *rapid.T) {
				hops := rapid.Permutation([]string{"name: a", "name: b", "name: c"}).Draw(t, "order")
				w.edit(ranges + "hops: [" + strings.Join(hops[:rapid.IntRange(1, 3).Draw(t, "hops")], ",") + "]")
			},
			"": func(t *rapid.T) {
				has, holders := map[string][]string{}, map[string]string{}
				for i, hop := range w.settle().settle().wiring.Hops {
					has[string(w.wiring.Chain.Hops[i].Name)] = hop.Addresses
				}
				for _, m := range w.wiring.Members {
					has[m.ID] = m.Addresses
				}
				for holder, addresses := range has {
					if len(addresses)%2 != 0 || addresses != nil && had[holder] != nil && !slices.Equal(addresses, had[holder]) {
						t.Fatalf("%s had %v, and has %v", holder, had[holder], addresses)
					}
					for _, address := range addresses {
						if holders[address] != "" || address == "10.0.0.0" || address == "10.0.0.15" {
							t.Fatalf("%s has %s, as has %q", holder, address, holders[address])
						}
						holders[address] = holder
					}
				}
				if before := w.wiring.DeepCopy(); !reflect.DeepEqual(w.resolve().wiring.ChainWiringSpec, before) {
					t.Fatalf("the wiring does not come to rest: %+v, then %+v", before, w.wiring.ChainWiringSpec)
				}
				had = has
			},
		})
	})
}

func TestTheMTUAlwaysCarriesIPv6(t *testing.T) {
	ip, ethernet := Spec{&v1alpha1.ServiceChainSpec{}}, Spec{&v1alpha1.ServiceChainSpec{Payload: v1alpha1.PayloadEthernet}}
	if got := fmt.Sprint(ip.MTU(1356), ethernet.MTU(1356), ip.MTU(1306), ethernet.MTU(1280)); got != "1324 1306 1280 1280" {
		t.Errorf("the MTUs are %s", got)
	}
}
