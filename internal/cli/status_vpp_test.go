package cli

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
)

func TestStatusShowsANodesVPP(t *testing.T) {
	c, network := healthy(), openNetwork("blue", 3)
	c.report.Status.Policies, c.report.Status.Drops, c.policy.Name = nil, nil, ""
	c.srNode.Spec.DataPlanes = append(c.srNode.Spec.DataPlanes, v1alpha1.DataPlane{Name: v1alpha1.DataPlaneVPP, Locator: "5f00:0:1004::/48", Address: "fd11::2000"})
	c.report.Status.VPP = &v1alpha1.VPPReport{Version: "26.06-release", Uplink: "eth1", PodMTU: 8856, Interfaces: 3}
	api := c.api(t)
	network.Spec.DataPlane = v1alpha1.DataPlaneVPP
	if err := api.Create(t.Context(), network); err != nil {
		t.Fatal(err)
	}
	for file, commandLine := range map[string]string{"status-vpp.txt": "status", "status-vpp.json": "status -o json"} {
		wantGolden(t, file, run(t, api, nil, commandLine).stdout)
	}
}

func TestAFailedVPPIsOnlyAWarning(t *testing.T) {
	const cause = "VPP: it has no interface eth1"
	c := healthy()
	c.srNode.Spec.DataPlanes = append(c.srNode.Spec.DataPlanes, v1alpha1.DataPlane{Name: v1alpha1.DataPlaneVPP, Locator: "5f00:0:1004::/48"})
	c.report.Status.VPP = &v1alpha1.VPPReport{Uplink: "eth1", Problem: cause}
	c.report.Status.Conditions = append(ready("True", v1alpha1.ReasonForwarding, ""), metav1.Condition{
		Type: v1alpha1.ConditionDegraded, Status: "True", Reason: v1alpha1.ReasonVPPFailed, Message: cause,
	})
	got := run(t, c.api(t), nil, "status")
	for _, want := range []string{"worker1  -    no     -        5f00:0:1004::/48", "node/worker1: VPPFailed\n    " + cause} {
		if got.code != 0 || !strings.Contains(got.stdout, want) {
			t.Errorf("want exit 0 and %q; got exit %d:\n%s", want, got.code, got.stdout)
		}
	}
}
