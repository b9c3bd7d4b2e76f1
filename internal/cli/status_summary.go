package cli

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
)

// status is what `sixlane status` prints. docs/cli.md promises its JSON form, in which no list is ever null.
type status struct {
	Ready bool `json:"ready"`
	// Problems keep Sixlane from being ready. Warnings do not.
	Problems      []problem        `json:"problems"`
	Warnings      []problem        `json:"warnings"`
	Agents        replicas         `json:"agents"`
	Controller    replicas         `json:"controller"`
	Nodes         []nodeStatus     `json:"nodes"`
	SRPolicies    []srPolicyStatus `json:"srPolicies"`
	BGPPeers      []bgpPeerStatus  `json:"bgpPeers"`
	Lanes         []laneStatus     `json:"lanes"`
	Networks      []networkStatus  `json:"networks"`
	ServiceChains []chainStatus    `json:"serviceChains"`
	// ServiceChainsForbidden says that the user may not list them.
	ServiceChainsForbidden bool `json:"serviceChainsForbidden,omitempty"`
	// Topology is the one in force, if there is any.
	Topology *topologyStatus `json:"topology,omitempty"`
}

type problem struct {
	// Object is KIND/NAME, as kubectl takes it.
	Object string `json:"object"`
	// Reason is the cause in one word, and Message in a sentence.
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

type replicas struct {
	Ready   int32 `json:"ready"`
	Desired int32 `json:"desired"`
}

type srPolicyStatus struct {
	Name             string `json:"name"`
	Endpoint         string `json:"endpoint"`
	Color            int64  `json:"color"`
	Ready            bool   `json:"ready"`
	Reason           string `json:"reason"`
	ActiveHeadends   int32  `json:"activeHeadends"`
	SelectedHeadends int32  `json:"selectedHeadends"`
	HeadendRouter    string `json:"headendRouter,omitempty"`
	EndpointRouter   string `json:"endpointRouter,omitempty"`
	// Lane is the one for which the controller has computed the SRPolicy.
	Lane string `json:"lane,omitempty"`
}

// The reasons for problems that Sixlane's own programs are in no position to report.
const (
	reasonNotInstalled         = "NotInstalled"
	reasonUninstalling         = "Uninstalling"
	reasonRollingOut           = "RollingOut"
	reasonControllerNotRunning = "ControllerNotRunning"
	reasonNodeUnreachable      = "NodeUnreachable"
	reasonAgentMissing         = "AgentMissing"
	reasonAgentNotRunning      = "AgentNotRunning"
	reasonAgentNotReady        = "AgentNotReady"
)

// summarize judges a snapshot. Causes come before their effects: the controller, the nodes, the Networks, the
// Topology, the Lanes, the SRPolicies, then the ServiceChains.
func summarize(objects snapshot) status {
	s := status{
		Problems: []problem{}, Warnings: []problem{},
		Nodes: []nodeStatus{}, SRPolicies: []srPolicyStatus{}, BGPPeers: []bgpPeerStatus{}, Lanes: []laneStatus{},
		Networks: []networkStatus{}, ServiceChains: []chainStatus{}, ServiceChainsForbidden: objects.chainsForbidden,
	}
	if !objects.installed() {
		s.fail("namespace/"+objects.namespace, reasonNotInstalled,
			"Sixlane is not installed here; if it is in another namespace, give --sixlane-namespace")
		return s
	}
	s.addController(objects)
	s.addNodes(objects)
	s.addAgents(objects)
	s.addNetworks(objects.networks.Items)
	s.addTopology(objects.topologies.Items)
	for _, lane := range objects.lanes.Items {
		s.addLane(lane)
	}
	slices.SortFunc(s.Lanes, func(a, b laneStatus) int { return cmp.Compare(a.Name, b.Name) })
	for _, policy := range objects.srPolicies.Items {
		s.addSRPolicy(policy)
	}
	slices.SortFunc(s.SRPolicies, func(a, b srPolicyStatus) int { return cmp.Compare(a.Name, b.Name) })
	for _, peer := range objects.bgpPeers.Items {
		s.addBGPPeer(peer)
	}
	slices.SortFunc(s.BGPPeers, func(a, b bgpPeerStatus) int { return cmp.Compare(a.Name, b.Name) })
	s.addChains(objects.chains.Items)
	s.Ready = len(s.Problems) == 0
	return s
}

func (s *status) fail(object, reason, message string) {
	s.Problems = append(s.Problems, problem{object, reason, message})
}

func (s *status) addController(objects snapshot) {
	const object = "deployment/sixlane-controller"
	deployment, now := objects.controller, objects.controller.Status
	s.Controller.Ready = now.ReadyReplicas
	if deployment.Spec.Replicas != nil {
		s.Controller.Desired = *deployment.Spec.Replicas
	}
	rollingOut := now.ObservedGeneration < deployment.Generation || now.UpdatedReplicas < now.Replicas
	switch cause := whyNoController(objects); {
	case deployment.Name == "":
		s.fail(object, reasonControllerNotRunning, "the Deployment does not exist")
	case now.ReadyReplicas == 0 || rollingOut && cause != "":
		s.fail(object, reasonControllerNotRunning, "the controller is not running: "+cmp.Or(cause, "no pod is ready"))
	case rollingOut:
		s.fail(object, reasonRollingOut, "the controller is being replaced")
	}
}

func whyNoController(objects snapshot) string {
	for _, pod := range objects.controllerPods {
		if cause := whyNotRunning(&pod, controllerComponent); cause != "" && pod.DeletionTimestamp == nil {
			return cause
		}
	}
	for _, condition := range objects.controller.Status.Conditions {
		if condition.Type == appsv1.DeploymentReplicaFailure {
			return condition.Message
		}
	}
	return ""
}

func (s *status) addAgents(objects snapshot) {
	const object = "daemonset/sixlane-agent"
	now := objects.agents.Status
	s.Agents = replicas{Ready: now.NumberReady, Desired: now.DesiredNumberScheduled}
	switch {
	case objects.agents.Name == "":
		s.fail(object, reasonAgentMissing, "the DaemonSet does not exist")
	case now.ObservedGeneration < objects.agents.Generation:
		s.fail(object, reasonRollingOut, "Kubernetes has not acted on the latest change yet")
	case now.UpdatedNumberScheduled < now.DesiredNumberScheduled:
		s.fail(object, reasonRollingOut,
			fmt.Sprintf("%d of %d nodes have the latest agent", now.UpdatedNumberScheduled, now.DesiredNumberScheduled))
	}
}

func (s *status) addSRPolicy(policy v1alpha1.SRPolicy) {
	ready, reason, message := readiness(policy.Status.Conditions, policy.Generation)
	// A Lane's condition speaks for the SRPolicies that are computed for it.
	lane := policy.Labels[v1alpha1.LabelLane]
	if !ready && lane == "" {
		s.fail("srpolicy/"+policy.Name, reason, message)
	}
	s.SRPolicies = append(s.SRPolicies, srPolicyStatus{
		Name: policy.Name, Endpoint: policy.Spec.Endpoint, Color: policy.Spec.Color, Ready: ready, Reason: reason,
		ActiveHeadends: policy.Status.ActiveHeadends, SelectedHeadends: policy.Status.SelectedHeadends,
		HeadendRouter: string(policy.Spec.HeadendRouter), EndpointRouter: string(policy.Spec.EndpointRouter), Lane: lane,
	})
}

// readiness reads an object's Ready condition, unless that is about an earlier spec.
func readiness(conditions []metav1.Condition, generation int64) (ready bool, reason, message string) {
	c := meta.FindStatusCondition(conditions, v1alpha1.ConditionReady)
	if c == nil || c.ObservedGeneration < generation {
		return false, v1alpha1.ReasonPending, "its latest spec has not been judged yet"
	}
	return c.Status == metav1.ConditionTrue, c.Reason, c.Message
}
