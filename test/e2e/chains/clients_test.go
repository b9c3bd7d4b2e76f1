package chains

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/nodeapi"
	"sixlane.dev/sixlane/test/e2e/harness"
)

func TestPodsAreOnSeveralChainsByAnyAnnotation(t *testing.T) {
	a := createChain(t, "a", ranges+", routes: [10.99.0.0/16], hops: [name: firewall, name: gateway], entries: [{labels: {app: firewall}, hop: gateway}]")
	b := createChain(t, "b", `cidrs: [172.16.2.0/24, "fd00:172:2::/64"], routes: [10.99.0.0/16], hops: [{name: firewall, in: in2, out: out2}, {name: gateway, in: in2}]`)
	pods := harness.StartPods(t, harness.NewFunction("firewall", worker2, "firewall"), harness.NewFunction("gateway", master, "gateway"),
		harness.NewClient("own", worker1, " a @ eth1,\n default/b@eth2, "),
		harness.Annotated(harness.NewPod("nsm", worker1), v1alpha1.AnnotationNSM, "kernel://a/nsm-1"),
		harness.Annotated(harness.NewPod("legacy", worker2), v1alpha1.AnnotationNSMLegacy, "b,a/eth2?app=firewall&version=2"),
		harness.NewPod("late", master))
	firewall, gateway, own, nsm, legacy, late := pods[0], pods[1], pods[2], pods[3], pods[4], pods[5]
	harness.AwaitChain(t, a, forwarding, "firewall(1) > gateway(1)")
	harness.AwaitChain(t, b, forwarding, "firewall(1) > gateway(1)")
	onA, onB := gateway.AsLastHop(a).Serve(t, harness.EchoPort), gateway.AsLastHop(b).Serve(t, harness.EchoPort)
	for _, client := range []harness.Pod{own, legacy} {
		client.Carries(t, onA)
		client.Carries(t, onB)
	}
	nsm.Carries(t, onA)
	nsm.Link(t, "nsm-1")
	harness.Contains(t, own.Run(t, "ip", "route", "get", "10.99.0.1"), "dev eth1")
	harness.Contains(t, legacy.Run(t, "ip", "route", "get", "10.99.0.1"), "dev nsm0")

	firewall.Run(t, "ip", "link", "set", "in", "down")
	own.Lose(t, onA.Address(harness.IPv4))
	own.Reach(t, onB.Address(harness.IPv4))
	legacy.Reach(t, onA.Address(harness.IPv4)) // by its labels it enters behind the firewall
	firewall.Run(t, "ip", "link", "set", "in", "up")
	own.Carries(t, onA)

	harness.Update(t, late.Object, func() { harness.Annotated(late.Object, v1alpha1.AnnotationChains, "b") })
	late.Reach(t, onB.Address(harness.IPv6))
	harness.Update(t, late.Object, func() { harness.Annotated(late.Object, v1alpha1.AnnotationChains, "b@@") })
	harness.AwaitEvent(t, late.Object, "it is not CHAIN or CHAIN@INTERFACE")
	late.Reach(t, onB.Address(harness.IPv6))
	harness.Equal(t, "its entry", late.Status(t, "chain1").Name, "servicechain:default/b")
	harness.Update(t, late.Object, func() { delete(late.Object.Annotations, v1alpha1.AnnotationChains) })
	harness.Eventually(t, "its entry to go", func() error {
		if harness.Must(t, harness.Refresh(t, late.Object)); strings.Contains(late.Object.Annotations[v1alpha1.AnnotationNetworkStatus], "chain1") {
			return errors.New("it is there")
		}
		return nil
	})

	// Its pods have these interfaces already.
	clash := createChain(t, "clash", ranges+", hops: [name: firewall, name: gateway]")
	harness.AwaitEvent(t, gateway.Object, "it has an interface in already")
	harness.AwaitChain(t, clash, v1alpha1.ReasonEmptyHop, "firewall(0) > gateway(0)")
	legacy.Reach(t, onA.Address(harness.IPv4))
}

func TestBadInputIsRefusedWithItsCause(t *testing.T) {
	var tooMany []string
	for i := range v1alpha1.MaxHops + 1 {
		tooMany = append(tooMany, fmt.Sprint("name: hop", i))
	}
	for spec, cause := range map[string]string{
		ranges + ", hops: [" + strings.Join(tooMany, ", ") + "]": "must have at most 16 items",
		ranges + ", hops: [name: a, name: b, name: a]":           "would be a loop",
		"hops: [name: a]": "needs cidrs",
	} {
		harness.Contains(t, fmt.Sprint(harness.Client(t).Create(t.Context(), harness.NewChain(t, "bad", "{"+spec+"}"))), cause)
	}
	twice := createChain(t, "twice", ranges+", hops: [name: a, {name: b, podSelector: {matchLabels: {hop: a}}}, name: c]")
	harness.Contains(t, harness.AwaitChain(t, twice, v1alpha1.ReasonLoop, ""), "hop b: it has the pods and the interfaces of hop a")
	astray := createChain(t, "astray", fmt.Sprintf("%s, hops: [{name: vpn, remote: [sid: '%s']}]", ranges, harness.DecapsulationSID(t, worker1, harness.IPv4)))
	harness.Contains(t, harness.AwaitChain(t, astray, v1alpha1.ReasonInvalidSpec, ""), "is not a SID such as a chain has")

	const elsewhere = "elsewhere"
	harness.Must(t, harness.Client(t).Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: elsewhere}}))
	harness.Kubectl(t, "wait", "--for=create", "-n", elsewhere, "serviceaccount/default")
	chain := createChain(t, "narrow", "cidrs: [172.16.1.0/32], hops: [name: gateway]")
	impostor, outsider := harness.NewFunction("impostor", worker2, "gateway"), harness.NewClient("outsider", worker1, "default/narrow")
	impostor.Namespace, outsider.Namespace = elsewhere, elsewhere
	links := func() int {
		return strings.Count(harness.Host(t, worker1).Run(t, "ip", "-o", "link"), ": "+nodeapi.LinkPrefix)
	}
	before := links()
	refused := map[*corev1.Pod]string{
		outsider: "ServiceChain default/narrow does not admit namespace elsewhere",
		harness.NewClient("unknown", worker1, "narrow, nowhere"):                                      "there is no ServiceChain nowhere in namespace default",
		harness.NewClient("looped", worker1, "twice"):                                                 "ServiceChain default/twice is refused: hop b",
		harness.NewClient("crowded", worker1, "narrow"):                                               "narrow@chain1: no address is free in [172.16.1.0/32]",
		harness.Annotated(harness.NewPod("memif", worker1), v1alpha1.AnnotationNSM, "memif://narrow"): "only the mechanism kernel is served",
	}
	for pod := range refused {
		harness.Create(t, pod)
	}
	started := harness.StartPods(t, impostor)[0]
	for pod, cause := range refused {
		harness.AwaitEvent(t, pod, "failed (add)")
		harness.AwaitEvent(t, pod, cause)
		harness.Must(t, harness.Refresh(t, pod))
		harness.Equal(t, pod.Name+"'s phase", pod.Status.Phase, corev1.PodPending)
	}
	harness.Eventually(t, "the refused pods to leave nothing", func() error {
		if now := links(); now != before {
			return fmt.Errorf("worker1 had %d links, and has %d", before, now)
		}
		return nil
	})
	harness.Contains(t, harness.AwaitChain(t, chain, v1alpha1.ReasonEmptyHop, "gateway(0)"), "selects no pod on a node in namespace default")
	harness.Equal(t, "the impostor's interfaces", strings.Count(started.Run(t, "ip", "-o", "link"), "\n"), 2)
}
