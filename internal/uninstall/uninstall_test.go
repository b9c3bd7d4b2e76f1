package uninstall

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/yaml"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/testenv"
)

const namespace = "sixlane-system"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// chartAgents renders the real DaemonSet, so that the tests fail if the chart and this package part ways.
func chartAgents(t *testing.T) *appsv1.DaemonSet {
	t.Helper()
	testenv.RequireProgram(t, "helm")
	manifest, err := exec.Command("helm", "template", "sixlane", "../../charts/sixlane", "--namespace="+namespace,
		"--kube-version=1.34.0", "--show-only=templates/agent.yaml", "--set=cni.binDir=/my bin").Output()
	must(t, err)
	var agents appsv1.DaemonSet
	must(t, yaml.Unmarshal(manifest, &agents))
	return &agents
}

// testCluster is an installed Sixlane whose kubelets the test plays.
type testCluster struct {
	client.WithWatch
	t   *testing.T
	log bytes.Buffer
}

func newTestCluster(t *testing.T, agents *appsv1.DaemonSet, nodes ...string) *testCluster {
	scheme, err := newScheme()
	must(t, err)
	agents.Status.DesiredNumberScheduled = int32(len(nodes))
	controller := installation{namespace: namespace}.controllerMeta()
	policy := &v1alpha1.SRPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: "via-r5"},
		Spec:       v1alpha1.SRPolicySpec{Endpoint: "b"},
		Status:     v1alpha1.SRPolicyStatus{ActiveHeadends: 1},
	}
	lane := &v1alpha1.Lane{ObjectMeta: metav1.ObjectMeta{Name: "fast"}, Status: v1alpha1.LaneStatus{Pods: 1}}
	topology := &v1alpha1.Topology{ObjectMeta: metav1.ObjectMeta{Name: "backbone"}, Status: v1alpha1.TopologyStatus{Routers: 1}}
	chain := &v1alpha1.ServiceChain{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "intranet"}, Status: v1alpha1.ServiceChainStatus{Clients: 1}}
	computed := &v1alpha1.SRPolicy{ObjectMeta: metav1.ObjectMeta{Name: "fast.r3.r8", Labels: map[string]string{v1alpha1.LabelLane: "fast"}}}
	objects := []client.Object{
		agents, policy, lane, topology, computed, &appsv1.Deployment{ObjectMeta: controller}, &coordinationv1.Lease{ObjectMeta: controller},
	}
	network := &v1alpha1.Network{
		ObjectMeta: metav1.ObjectMeta{Name: "blue", Finalizers: []string{v1alpha1.FinalizerInUse, othersFinalizer}},
		Status:     v1alpha1.NetworkStatus{Pods: 1},
	}
	deleted := &v1alpha1.Network{ObjectMeta: metav1.ObjectMeta{
		Name: "red", Finalizers: []string{v1alpha1.FinalizerInUse}, DeletionTimestamp: &metav1.Time{Time: time.Now()},
	}}
	objects = append(objects, network, deleted, &v1alpha1.NetworkShare{ObjectMeta: metav1.ObjectMeta{Name: "blue.a"}},
		chain, &v1alpha1.ChainWiring{ObjectMeta: metav1.ObjectMeta{Name: "shop.intranet"}}, sliceManagedBy("sixlane.dev"), sliceManagedBy("example.com"))
	for _, node := range nodes {
		name := metav1.ObjectMeta{Name: node}
		objects = append(objects, &v1alpha1.SRNode{ObjectMeta: name}, &v1alpha1.SRNodeStatus{ObjectMeta: name}, readyPod(agents, node))
	}
	return &testCluster{t: t, WithWatch: fake.NewClientBuilder().WithScheme(scheme).WithObjects(objects...).WithStatusSubresource(policy, lane, topology, network, chain).Build()}
}

const othersFinalizer = "example.com/backup"

func sliceManagedBy(manager string) *discoveryv1.EndpointSlice {
	labels := map[string]string{discoveryv1.LabelManagedBy: manager}
	return &discoveryv1.EndpointSlice{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: manager, Labels: labels}}
}

func readyPod(agents *appsv1.DaemonSet, node string) *corev1.Pod {
	template := agents.Spec.Template.DeepCopy()
	template.Name, template.Namespace, template.Spec.NodeName = "agent-"+node, namespace, node
	ready := corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
	return &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec, Status: ready}
}

// replaceAgent plays a node that takes some time to stop its agent, and a moment more to run the DaemonSet's new pod.
func (c *testCluster) replaceAgent(node string, after time.Duration) {
	time.Sleep(after)
	var agents appsv1.DaemonSet
	ctx := c.t.Context()
	err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: agentName}, &agents)
	err = errors.Join(err, c.Delete(ctx, readyPod(&agents, node)))
	time.Sleep(2 * time.Second)
	if err := errors.Join(err, c.Create(ctx, readyPod(&agents, node))); err != nil {
		c.t.Error(err)
	}
}

// uninstall returns how long it took.
func (c *testCluster) uninstall(faults interceptor.Funcs) (time.Duration, error) {
	start := time.Now()
	in := installation{interceptor.NewClient(c, faults), namespace, slog.New(slog.NewTextHandler(&c.log, nil))}
	err := in.remove(c.t.Context())
	return time.Since(start), err
}

func (c *testCluster) wantOnlyTheSpecsLeft() {
	c.t.Helper()
	for _, list := range []client.ObjectList{&v1alpha1.SRNodeList{}, &v1alpha1.SRNodeStatusList{}, &v1alpha1.NetworkShareList{}, &v1alpha1.ChainWiringList{}, &appsv1.DeploymentList{}, &coordinationv1.LeaseList{}} {
		must(c.t, c.List(c.t.Context(), list))
		if n := meta.LenList(list); n > 0 {
			c.t.Errorf("%T still has %d items", list, n)
		}
	}
	var policy v1alpha1.SRPolicy
	must(c.t, c.Get(c.t.Context(), client.ObjectKey{Name: "via-r5"}, &policy))
	if policy.Spec.Endpoint != "b" || policy.Status.ActiveHeadends != 0 {
		c.t.Errorf("the SRPolicy should keep its spec and lose its status: %+v", policy)
	}
	if err := c.Get(c.t.Context(), client.ObjectKey{Name: "fast.r3.r8"}, &policy); !isAbsent(err) {
		c.t.Errorf("the Lane's SRPolicy should be gone: %v", err)
	}
	var lane v1alpha1.Lane
	var topology v1alpha1.Topology
	must(c.t, c.Get(c.t.Context(), client.ObjectKey{Name: "fast"}, &lane))
	must(c.t, c.Get(c.t.Context(), client.ObjectKey{Name: "backbone"}, &topology))
	var chain v1alpha1.ServiceChain
	must(c.t, c.Get(c.t.Context(), client.ObjectKey{Namespace: "shop", Name: "intranet"}, &chain))
	if lane.Status.Pods != 0 || topology.Status.Routers != 0 || chain.Status.Clients != 0 {
		c.t.Errorf("the Lane, the Topology and the chain should lose their status: %+v, %+v, %+v", lane.Status, topology.Status, chain.Status)
	}
	c.wantNetworksReleased()
}

func (c *testCluster) wantNetworksReleased() {
	c.t.Helper()
	var networks v1alpha1.NetworkList
	must(c.t, c.List(c.t.Context(), &networks))
	if left := networks.Items; len(left) != 1 || left[0].Status.Pods != 0 || !slices.Equal(left[0].Finalizers, []string{othersFinalizer}) {
		c.t.Errorf("only blue should be left, with no status and the other's finalizer: %+v", left)
	}
	var endpoints discoveryv1.EndpointSliceList
	must(c.t, c.List(c.t.Context(), &endpoints))
	if left := endpoints.Items; len(left) != 1 || left[0].Name != "example.com" {
		c.t.Errorf("only the other's EndpointSlice should be left: %+v", left)
	}
}

func (c *testCluster) wantLogged(text string) {
	c.t.Helper()
	if !strings.Contains(c.log.String(), text) {
		c.t.Errorf("the log lacks %q:\n%s", text, &c.log)
	}
}

// inCluster runs a test on a clock that skips every wait.
func inCluster(t *testing.T, nodes []string, test func(*testing.T, *testCluster)) {
	agents := chartAgents(t)
	synctest.Test(t, func(t *testing.T) { test(t, newTestCluster(t, agents, nodes...)) })
}

func TestEveryNodeRestoresAtOnce(t *testing.T) {
	restorers, err := asRestorers(chartAgents(t))
	must(t, err)
	got, want := restorers.Spec.Template.Spec.Containers[0].Command, []string{"sixlaned", "restore", "--cni-bin-dir=/my bin", "--cni-conf-dir=/etc/cni/net.d"}
	if !slices.Equal(got, want) {
		t.Errorf("command is %q, want %q", got, want)
	}
	if atOnce := restorers.Spec.UpdateStrategy.RollingUpdate.MaxUnavailable.String(); atOnce != "100%" {
		t.Errorf("maxUnavailable is %s", atOnce)
	}
}

func TestWaitsAsLongAsNodesMakeProgress(t *testing.T) {
	inCluster(t, []string{"a", "b", "c"}, func(t *testing.T, c *testCluster) {
		go c.replaceAgent("a", 40*time.Second)
		go c.replaceAgent("b", 80*time.Second)
		go c.replaceAgent("c", 120*time.Second)
		took, err := c.uninstall(interceptor.Funcs{})
		must(t, err)
		if took < 122*time.Second || took > 125*time.Second {
			t.Errorf("took %s, and the last node was restored at 122 s", took)
		}
		c.wantLogged("Restored 3 of 3 nodes")
		c.wantOnlyTheSpecsLeft()

		_, err = c.uninstall(interceptor.Funcs{})
		must(t, err)
	})
}

func TestNamesANodeThatIsDownAndGoesOn(t *testing.T) {
	inCluster(t, []string{"up", "down"}, func(t *testing.T, c *testCluster) {
		labels := map[string]string{"app.kubernetes.io/name": "sixlane", "app.kubernetes.io/component": "controller"}
		must(t, c.Create(t.Context(), &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "controller", Labels: labels},
			Spec:       corev1.PodSpec{NodeName: "down"},
		}))
		go c.replaceAgent("up", time.Second)
		_, err := c.uninstall(interceptor.Funcs{})
		must(t, err)
		c.wantLogged(`node=down cause="its agent was not replaced`)
		c.wantLogged("Restored 1 of 2 nodes")
		c.wantLogged("The controller has not stopped")
		c.wantOnlyTheSpecsLeft()
	})
}

func TestCleansUpAfterAnInstallThatMadeNoDaemonSet(t *testing.T) {
	inCluster(t, []string{"a"}, func(t *testing.T, c *testCluster) {
		must(t, c.DeleteAllOf(t.Context(), &appsv1.DaemonSet{}, client.InNamespace(namespace)))
		_, err := c.uninstall(interceptor.Funcs{})
		must(t, err)
		c.wantLogged("No node is restored")
		c.wantOnlyTheSpecsLeft()
	})
}

var errNoRoute = errors.New("no route to host")

// outage fails every list for a time.
func outage(length time.Duration) interceptor.Funcs {
	end := time.Now().Add(length)
	return interceptor.Funcs{List: func(ctx context.Context, api client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
		if time.Now().Before(end) {
			return errNoRoute
		}
		return api.List(ctx, list, options...)
	}}
}

func TestOutlastsAShortOutage(t *testing.T) {
	inCluster(t, []string{"a"}, func(t *testing.T, c *testCluster) {
		go c.replaceAgent("a", time.Second)
		_, err := c.uninstall(outage(30 * time.Second))
		must(t, err)
		c.wantOnlyTheSpecsLeft()
	})
}

func TestFailsWithTheCauseOfALongOutage(t *testing.T) {
	inCluster(t, []string{"a"}, func(t *testing.T, c *testCluster) {
		if _, err := c.uninstall(outage(time.Hour)); !errors.Is(err, errNoRoute) {
			t.Errorf("got %v, want %v", err, errNoRoute)
		}
	})
}

func TestEachRequestHasItsOwnConnection(t *testing.T) {
	requests := make(chan *http.Request, 16)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests <- r
		http.NotFound(w, r)
	}))
	defer server.Close()
	api, err := newClient(&rest.Config{Host: server.URL, BearerToken: "token"})
	must(t, err)
	if err := api.List(t.Context(), &v1alpha1.SRNodeList{}); err == nil {
		t.Fatal("listed what the server does not have")
	}
	if r := <-requests; !r.Close || r.Header.Get("Authorization") != "Bearer token" {
		t.Errorf("the request should close its connection and bear the token: %v", r.Header)
	}
}
