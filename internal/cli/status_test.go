package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"sixlane.dev/sixlane/api/v1alpha1"
)

// oneNode is a healthy cluster for a test to break. An object whose name is cleared does not exist.
type oneNode struct {
	agents               appsv1.DaemonSet
	controller           appsv1.Deployment
	agent, controllerPod corev1.Pod
	node, otherNode      corev1.Node
	srNode               v1alpha1.SRNode
	report               v1alpha1.SRNodeStatus
	policy               v1alpha1.SRPolicy
	peer                 v1alpha1.BGPPeer
}

func ready(status metav1.ConditionStatus, reason, message string) []metav1.Condition {
	return []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: status, Reason: reason, Message: message}}
}

func healthy() *oneNode {
	c := &oneNode{agent: *runningPod(agentComponent, "worker1"), controllerPod: *runningPod(controllerComponent, "worker1")}
	c.agents.Namespace, c.agents.Name = "sixlane-system", "sixlane-agent"
	c.agents.Status = appsv1.DaemonSetStatus{DesiredNumberScheduled: 1, UpdatedNumberScheduled: 1, NumberReady: 1}
	c.controller.Namespace, c.controller.Name = "sixlane-system", "sixlane-controller"
	c.controller.Spec.Replicas = ptr.To[int32](1)
	c.controller.Status = appsv1.DeploymentStatus{Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1}
	c.node.Name, c.srNode.Name, c.report.Name, c.policy.Name = "worker1", "worker1", "worker1", "via-r5"
	c.srNode.Spec = v1alpha1.SRNodeSpec{
		PodBlocks:  []v1alpha1.CIDR{"10.244.1.0/24", "fd00:244::1:0/112"},
		DataPlanes: []v1alpha1.DataPlane{{Name: v1alpha1.DataPlaneEBPF, Address: "fd11::1000", Locator: "5f00:0:1001::/48", IPv4Address: "10.0.0.11"}},
	}
	c.srNode.Status.Conditions = ready("True", v1alpha1.ReasonForwarding, "")
	c.report.Status = v1alpha1.NodeReport{
		Conditions: ready("True", v1alpha1.ReasonForwarding, ""),
		Version:    "0.1.0", Uplinks: []string{"eth0"}, PodMTU: 1356, Pods: 2, Repairs: 1,
		Blocks:   []v1alpha1.BlockUsage{{CIDR: "10.244.1.0/24", Used: 2, Size: 253}},
		Tables:   []v1alpha1.TableUsage{{Name: "flows", Used: 60000, Size: 65536}, {Name: "routes", Used: 8, Size: 65536}},
		Drops:    map[string]int64{"ForgedSource": 2, "NoRoute": 7, "TooBig": 0},
		Policies: []v1alpha1.PolicyReport{contestedPolicy()},
	}
	c.policy.Spec.Endpoint = "worker2"
	c.policy.Status = v1alpha1.SRPolicyStatus{Conditions: ready("True", v1alpha1.ReasonInForce, ""), ActiveHeadends: 1, SelectedHeadends: 1}
	return c
}

func (c *oneNode) api(t *testing.T) client.WithWatch {
	objects := []client.Object{&c.agents, &c.controller, &c.agent, &c.controllerPod, &c.node, &c.otherNode, &c.srNode, &c.report, &c.policy, &c.peer}
	return fakeAPI(t, slices.DeleteFunc(objects, func(o client.Object) bool { return o.GetName() == "" })...)
}

func TestStatusOfAReadyCluster(t *testing.T) {
	c := healthy()
	c.report.Status.Conditions = append(c.report.Status.Conditions, metav1.Condition{
		Type: v1alpha1.ConditionDegraded, Status: "True", Reason: v1alpha1.ReasonTablePressure, Message: "the flow table is 91% full",
	})
	c.srNode.Status.Conditions = c.report.Status.Conditions
	for file, commandLine := range map[string]string{"status.txt": "status", "status.json": "status -o json"} {
		got := run(t, c.api(t), nil, commandLine)
		if got.code != 0 {
			t.Errorf("%s: a warning made it exit %d: %s", commandLine, got.code, got.stderr)
		}
		wantGolden(t, file, got.stdout)
	}
}

func TestStatusNamesTheCause(t *testing.T) {
	for cause, breakIt := range map[string]func(*oneNode){
		"namespace/sixlane-system: NotInstalled": func(c *oneNode) { c.agents.Name, c.controller.Name = "", "" },
		"node/worker1: AgentMissing":             func(c *oneNode) { c.agent.Name = "" },
		"worker1  no (stale)":                    func(c *oneNode) { crashLoop(&c.agent, "") },
		"code 1 (Error):\n    2\n    3\n    4\n    needs Linux 6.6": func(c *oneNode) {
			crashLoop(&c.agent, "1\n2\n3\n4\nneeds Linux 6.6\n")
		},
		"starting again after it exited with code 1 (Error):\n    no bpffs": func(c *oneNode) {
			crashLoop(&c.agent, "no bpffs").Status.ContainerStatuses[0].State.Running = &corev1.ContainerStateRunning{}
		},
		"ErrImagePull: not found": func(c *oneNode) {
			c.agent.Status.ContainerStatuses[0].State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull", Message: "not found"}}
		},
		"has not passed its readiness probe": func(c *oneNode) { c.agent.Status.ContainerStatuses[0].Ready = false },
		"node/worker1: Uninstalling": func(c *oneNode) {
			c.agent.Spec.Containers = []corev1.Container{{Name: "agent", Command: []string{"sixlaned", "restore"}}}
		},
		"node/worker1: NodeUnreachable": func(c *oneNode) {
			c.node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown}}
		},
		"node/worker1: AgentPending":   func(c *oneNode) { c.report.Name = "" },
		"node/worker1: AwaitingSRNode": func(c *oneNode) { c.srNode.Name = "" },
		"NoIPv6Address\n    none on eth0": func(c *oneNode) {
			c.report.Status.Conditions = ready("False", v1alpha1.ReasonNoIPv6Address, "none on eth0")
		},
		"RangeExhausted\n    no block is free": func(c *oneNode) {
			c.report.Status.Conditions = ready("False", v1alpha1.ReasonAwaitingSRNode, "")
			c.srNode.Status.Conditions = ready("False", v1alpha1.ReasonRangeExhausted, "no block is free")
		},
		"the controller is not running: it exited with code 1 (Error):\n    bad value": func(c *oneNode) {
			c.controller.Status.ReadyReplicas = 0
			crashLoop(&c.controllerPod, "bad value")
		},
		"Problems:\n  node/worker1: NoBGPRoute\n    no peer has sent": func(c *oneNode) {
			c.report.Status.Conditions = append(c.report.Status.Conditions,
				metav1.Condition{Type: v1alpha1.ConditionDegraded, Status: "True", Reason: v1alpha1.ReasonNoBGPRoute, Message: "no peer has sent it"})
		},
		"the controller is being replaced":   func(c *oneNode) { c.controller.Status.Replicas = 2 },
		"0 of 1 nodes have the latest agent": func(c *oneNode) { c.agents.Status.UpdatedNumberScheduled = 0 },
		"srpolicy/via-r5: Pending":           func(c *oneNode) { c.policy.Generation = 2 },
		"srpolicy/via-r5: UnknownEndpoint\n    no such node": func(c *oneNode) {
			c.policy.Status.Conditions = ready("False", v1alpha1.ReasonUnknownEndpoint, "no such node")
		},
	} {
		c := healthy()
		breakIt(c)
		got := run(t, c.api(t), nil, "status")
		if got.code != 1 || !strings.Contains(got.stdout, cause) || got.stderr != "" {
			t.Errorf("want exit 1 and %q; got exit %d:\n%s%s", cause, got.code, got.stdout, got.stderr)
		}
		if got := run(t, c.api(t), nil, "status -o json"); got.code != 1 || strings.Contains(got.stdout, "null") {
			t.Errorf("%q: want exit 1 and no null; got exit %d:\n%s", cause, got.code, got.stdout)
		}
	}
}

func TestADeletedNodeIsOnlyAWarning(t *testing.T) {
	c := healthy()
	c.node.Name = ""
	c.srNode.Status = v1alpha1.SRNodeSummary{ReleaseAt: ptr.To(metav1.Unix(60, 0)), Conditions: ready("False", v1alpha1.ReasonNodeDeleted, "")}
	if got := run(t, c.api(t), nil, "status"); got.code != 0 || !strings.Contains(got.stdout, "held until 1970-01-01T00:01:00Z") {
		t.Errorf("exit %d:\n%s", got.code, got.stdout)
	}
}

func TestOneCauseIsSaidOnce(t *testing.T) {
	var problems []problem
	for i := range 7 {
		problems = append(problems, problem{fmt.Sprint(i), "Reason", "cause"})
	}
	var p page
	statusView{}.writeProblems(&p, "Problems", problems)
	if got, want := p.text.String(), "Problems:\n  0, 1, 2, 3, 4 and 2 more: Reason\n    cause\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWait(t *testing.T) {
	down := errors.New("connection refused")
	for name, test := range map[string]struct {
		fault    error
		lasts    time.Duration
		wantCode int
		wantTook time.Duration
	}{
		"outlasts an outage":     {down, 10 * time.Second, 0, 10 * time.Second},
		"waits for an install":   {apierrors.NewNotFound(appsv1.Resource("daemonsets"), ""), 10 * time.Second, 0, 10 * time.Second},
		"ends at its time limit": {down, time.Hour, 1, time.Minute},
		"ends at a refusal":      {apierrors.NewUnauthorized("expired"), time.Hour, 1, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				get := func(ctx context.Context, api client.WithWatch, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
					if time.Since(start) < test.lasts {
						return test.fault
					}
					return api.Get(ctx, key, into)
				}
				got := run(t, interceptor.NewClient(healthy().api(t), interceptor.Funcs{Get: get}), nil, "status --wait --timeout 1m")
				if took := time.Since(start); got.code != test.wantCode || took != test.wantTook || strings.Count(got.stderr, "Waiting") > 1 {
					t.Errorf("exit %d after %s:\n%s", got.code, took, got.stderr)
				}
			})
		})
	}
}
