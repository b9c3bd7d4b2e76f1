package cli

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/api/v1alpha1"
)

func openNetwork(name string, pods int32) *v1alpha1.Network {
	return &v1alpha1.Network{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       v1alpha1.NetworkSpec{CIDRs: []v1alpha1.CIDR{"192.168.0.0/16", "fd00:b::/56"}},
		Status:     v1alpha1.NetworkStatus{Conditions: ready("True", v1alpha1.ReasonOpen, ""), Pods: pods, Nodes: min(pods, 1)},
	}
}

// secondaryWith is a cluster under cni.secondary, whose node has no pod blocks.
func secondaryWith(t *testing.T, networks ...*v1alpha1.Network) client.Reader {
	c := healthy()
	c.srNode.Spec.PodBlocks, c.report.Status.Blocks, c.report.Status.Policies, c.report.Status.Drops, c.policy.Name = nil, nil, nil, nil, ""
	api := c.api(t)
	for _, network := range networks {
		if err := api.Create(t.Context(), network); err != nil {
			t.Fatal(err)
		}
	}
	return api
}

func TestADegradedNetworkIsOnlyAWarning(t *testing.T) {
	vpn := openNetwork("red", 2)
	vpn.Spec.VPN, vpn.Status.ImportedRoutes = &v1alpha1.VPN{}, 1200
	vpn.Status.Conditions = append(vpn.Status.Conditions, metav1.Condition{
		Type: v1alpha1.ConditionDegraded, Status: "True", Reason: v1alpha1.ReasonRoutesLeftOut, Message: "10.20.0.0/16 has no SRv6 SID",
	})
	api := secondaryWith(t, openNetwork("amber", 0), openNetwork("blue", 3), vpn)
	for file, commandLine := range map[string]string{"status-networks.txt": "status", "status-networks.json": "status -o json"} {
		got := run(t, api, nil, commandLine)
		if got.code != 0 {
			t.Errorf("%s: exit %d: %s", commandLine, got.code, got.stderr)
		}
		wantGolden(t, file, got.stdout)
	}
}

func TestAThousandNetworksDoNotHideTheOneInTrouble(t *testing.T) {
	var networks []*v1alpha1.Network
	for i := range 1000 {
		networks = append(networks, openNetwork(fmt.Sprintf("n%03d", i), 0))
	}
	networks[999].Status.Conditions = ready("False", v1alpha1.ReasonLocatorsNotRoutable, "set locators.routable")
	api := secondaryWith(t, networks...)

	got := run(t, api, nil, "status")
	for _, want := range []string{"REASON\nn999 ", "... and 960 more", "network.sixlane.dev/n999: LocatorsNotRoutable\n    set locators.routable", "Networks 999/1000"} {
		if got.code != 1 || !strings.Contains(got.stdout, want) {
			t.Errorf("want exit 1 and %q; got exit %d:\n%s", want, got.code, got.stdout)
		}
	}
	var whole status
	if err := json.Unmarshal([]byte(run(t, api, nil, "status -o json").stdout), &whole); err != nil || len(whole.Networks) != 1000 {
		t.Errorf("the JSON has %d Networks: %v", len(whole.Networks), err)
	}
}
