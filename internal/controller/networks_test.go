package controller

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/kube"
	"sixlane.dev/sixlane/internal/netpol"
	"sixlane.dev/sixlane/internal/plan"
	"sixlane.dev/sixlane/internal/srv6"
	"sixlane.dev/sixlane/internal/tenant"
)

func blueNetwork(number int32) *v1alpha1.Network {
	network := &v1alpha1.Network{Spec: v1alpha1.NetworkSpec{CIDRs: []v1alpha1.CIDR{"192.168.0.0/24"}}}
	network.Name, network.Status.Number = "blue", number
	network.Status = summariseNetwork(networkTerms{}, network, number, nil, nil, time.Now())
	return network
}

func claiming(node string, report v1alpha1.NetworkReport) *v1alpha1.SRNodeStatus {
	return &v1alpha1.SRNodeStatus{ObjectMeta: metav1.ObjectMeta{Name: node}, Status: v1alpha1.NodeReport{Networks: []v1alpha1.NetworkReport{report}}}
}

func TestNoTwoNetworksOrInterfacesShareANumber(t *testing.T) {
	networks := []*v1alpha1.Network{blueNetwork(0), blueNetwork(7), blueNetwork(7), blueNetwork(9)}
	networks[1].Name, networks[2].Name, networks[3].Name = "older", "restored", "usurper"
	for i := len(networks); i <= srv6.MaxNetworks; i++ {
		networks = append(networks, &v1alpha1.Network{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("n", i), UID: types.UID(fmt.Sprint(i))}})
	}
	numbers := planNumbers(networks, []*v1alpha1.SRNodeStatus{
		claiming("a", v1alpha1.NetworkReport{Name: "blue", Number: 5}), claiming("b", v1alpha1.NetworkReport{Name: "forced-out", Number: 9}),
	})
	given := slices.Compact(slices.Sorted(maps.Values(numbers)))
	if numbers["blue"] != 5 || numbers["older"] != 7 || slices.Contains(given, 9) || len(given) != len(numbers) || len(given) != srv6.MaxNetworks-1 {
		t.Errorf("blue has %d and older %d; %d Networks have %d different numbers", numbers["blue"], numbers["older"], len(numbers), len(given))
	}
}

func TestWhenANodeLosesItsLeases(t *testing.T) {
	report := claiming("a", v1alpha1.NetworkReport{Name: "blue", Number: 1, Claims: []v1alpha1.Claim{{PodInterface: v1alpha1.PodInterface{ID: "x", Pod: "shop/web", PodUID: "1"}}}})
	network, nodes, reports := tenant.Read(blueNetwork(1)), []plan.Node{{Name: "a"}}, []*v1alpha1.SRNodeStatus{report}
	stored := readTenancy(kube.Cluster{Nodes: nodes, Reports: reports}, kube.Workloads{}).planShares(network, nil, time.Now()).save
	lost := kube.Cluster{Nodes: nodes, Reports: reports, Lost: map[string]bool{"a": true}}

	for name, c := range map[string]struct {
		cluster kube.Cluster
		podUID  string
		loses   bool
	}{
		"the pod is deleted, and its sandbox still runs": {kube.Cluster{Nodes: nodes, Reports: reports}, "2", false},
		"its report is deleted":                          {kube.Cluster{Nodes: nodes}, "1", false},
		"it does not answer":                             {lost, "1", false},
		"it does not answer, and the pod is replaced":    {lost, "2", true},
		"its Node is deleted":                            {kube.Cluster{Reports: reports}, "1", true},
	} {
		workloads := kube.Workloads{Pods: []*netpol.Pod{{Namespace: "shop", Name: "web", UID: c.podUID}}}
		planned := readTenancy(c.cluster, workloads).planShares(network, stored, time.Now())
		if (len(planned.obsolete) == 1) != c.loses || len(planned.save) > 0 {
			t.Errorf("%s: %d shares are written, and %d deleted", name, len(planned.save), len(planned.obsolete))
		}
	}
}

func TestAVPNNeedsRoutableLocators(t *testing.T) {
	network, cfg := blueNetwork(1), config.Default()
	network.Spec.VPN = &v1alpha1.VPN{ImportTargets: []v1alpha1.AssignedNumber{"64512:100"}}
	for _, want := range []string{v1alpha1.ReasonLocatorsNotRoutable, v1alpha1.ReasonOpen} {
		network.Status = summariseNetwork(readNetworkTerms(cfg, nil), network, 1, nil, nil, time.Now())
		if got, err := network.Status.Conditions[0].Reason, tenant.Read(network).Open(); got != want || (err == nil) != cfg.Locators.Routable {
			t.Errorf("the reason is %s, want %s; a pod is told %v", got, want, err)
		}
		cfg.Locators.Routable = true
	}
}

func TestATenantsEndpointsAreHiddenFromTheDefaultNetwork(t *testing.T) {
	workloads := kube.Workloads{Networks: []*v1alpha1.Network{blueNetwork(1)}, Shares: []*v1alpha1.NetworkShare{{Spec: v1alpha1.NetworkShareSpec{Network: "blue"}}}}
	for i, port := range []uint16{8080, 8080, 9090} {
		pod := &netpol.Pod{
			Namespace: "shop", Name: fmt.Sprint("web", i), Labels: labels.Set{"app": "web"}, Ready: i > 0, Tenancy: &netpol.Tenancy{},
			Ports: []netpol.NamedPort{{PortName: netpol.PortName{Name: "http", Protocol: "TCP"}, Number: port}},
		}
		workloads.Pods = append(workloads.Pods, pod)
		for _, subnet := range []int{0, 1} { // two interfaces
			workloads.Shares[0].Spec.Leases = append(workloads.Shares[0].Spec.Leases,
				v1alpha1.Lease{PodInterface: v1alpha1.PodInterface{Pod: pod.Key()}, Addresses: []string{fmt.Sprintf("192.168.%d.%d", subnet, i)}})
		}
	}
	workloads.Services = []*corev1.Service{{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web", Annotations: map[string]string{
			"extensions.projectcalico.org/network": " blue\n", "extensions.projectcalico.org/selector": "app = web,\n",
		}},
		Spec: corev1.ServiceSpec{ClusterIPs: []string{"fd00:96::1"}, Ports: []corev1.ServicePort{{Protocol: "TCP", Port: 80, TargetPort: intstr.FromString("http")}}},
	}}

	wanted, notices := planTenants(kube.Cluster{}, workloads)
	var got []string
	for _, slice := range wanted {
		if _, hidden := slice.Labels[corev1.IsHeadlessService]; !hidden || slice.Labels[discoveryv1.LabelServiceName] != "" {
			t.Errorf("a slice has the labels %v", slice.Labels)
		}
		for _, endpoint := range slice.Endpoints {
			got = append(got, fmt.Sprint(endpoint.Addresses, *slice.Ports[0].Port, *endpoint.Conditions.Ready))
		}
	}
	if want := "[[192.168.0.0] 8080 false [192.168.0.1] 8080 true [192.168.0.2] 9090 true]"; fmt.Sprint(got) != want || len(wanted) != 2 {
		t.Errorf("%d slices have %v, want %s", len(wanted), got, want)
	}
	if len(notices) != 1 || !strings.Contains(notices[0].Message, "no address of the family of Network blue") {
		t.Errorf("the notices are %v", notices)
	}
	if save, obsolete := diffSlices(wanted[:1], wanted); len(save) != 0 || len(obsolete) != 1 {
		t.Errorf("%d slices are written, and %d deleted", len(save), len(obsolete))
	}
}
