package compat

import (
	"fmt"
	"maps"
	"net/netip"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/compat/isis"
)

// topologyName is always the same, so that a later database converts to the same object.
const topologyName = "backbone"

type placedDatabase struct {
	*isis.Database
	file string
}

// topology attaches the nodes whose addresses are given, and those whose addresses the other files show.
func (db placedDatabase) topology(shown directory, given map[string]netip.Addr, remarks *notes) (*v1alpha1.Topology, error) {
	nodes := map[string]netip.Addr{}
	for node, address := range shown.addresses {
		nodes[node] = netip.MustParseAddr(address.is)
	}
	maps.Copy(nodes, given)
	spec, err := db.Topology(nodes, remarks.add)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", db.file, err)
	}
	return &v1alpha1.Topology{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Topology"},
		ObjectMeta: metav1.ObjectMeta{Name: topologyName},
		Spec:       spec,
	}, nil
}
