//go:build interop

package bgp

import (
	"fmt"
	"slices"
	"testing"

	"sigs.k8s.io/yaml"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/test/e2e/harness"
)

func TestFRRsLiveDatabaseConvertsToTheLabsTopology(t *testing.T) {
	database, err := frr{router: "r3"}.ask(t, "isisd", "show isis hostname", "show isis database detail")
	harness.Must(t, err)
	arguments := []string{"convert", harness.WriteFile(t, "isis.txt", string(database))}
	for _, node := range harness.Nodes {
		arguments = append(arguments, fmt.Sprintf("--node=%s=%s", node, addressOf(t, node)))
	}
	manifest, err := harness.Lab(t).Command(t.Context(), master, "sixlane", arguments...).Output()
	harness.Must(t, err)

	var converted, labs v1alpha1.Topology
	harness.Must(t, yaml.UnmarshalStrict(manifest, &converted))
	labs.Name = converted.Name
	harness.Must(t, harness.Refresh(t, &labs))
	harness.Equal(t, "the converted Topology", outline(converted.Spec), outline(labs.Spec))
	harness.Kubectl(t, "apply", "--dry-run=server", "--filename="+harness.WriteFile(t, "topology.yaml", string(manifest)))
}

// outline is what FRR 8.4 knows: no SRv6 SID, latency or risk group.
func outline(spec v1alpha1.TopologySpec) (lines []string) {
	for _, router := range spec.Routers {
		lines = append(lines, fmt.Sprint(router.Name, router.Nodes))
	}
	for _, link := range spec.Links {
		lines = append(lines, fmt.Sprintf("%s-%s %d", link.A.Router, link.B.Router, link.Metric))
	}
	slices.Sort(lines)
	return lines
}
