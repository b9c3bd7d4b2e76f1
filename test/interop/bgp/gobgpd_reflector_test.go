//go:build interop

package bgp

import (
	"slices"
	"testing"

	api "github.com/osrg/gobgp/v3/api"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/test/e2e/harness"
)

func TestGoBGPReflectsBothSteps(t *testing.T) {
	b, g := newBed(t), startGoBGP(t)
	g.addNodes(t, reflector)
	peer := peerWith(t, g.router, v1alpha1.BGPPeerSpec{ASN: ourASN})
	useMesh(t, "none")

	awaitEstablished(t, peer)
	for _, node := range harness.Nodes {
		awaitHeard(t, node, peer.Name, heard{Prefixes: 4, Routed: 4, Policies: 4})
		if slices.ContainsFunc(harness.Report(t, node).Peers, func(p v1alpha1.PeerReport) bool { return p.Source.Kind == v1alpha1.SourceBGPMesh }) {
			t.Errorf("%s is still in a mesh", node)
		}
	}
	b.awaitPath(t, b.client)
	b.awaitPath(t, b.bystander)

	_, err := g.api.DeletePeer(t.Context(), &api.DeletePeerRequest{Address: addressOf(t, endpoint).String()})
	harness.Must(t, err)
	awaitHeard(t, headend, peer.Name, heard{Prefixes: 2, Routed: 2, Policies: 2})
	b.awaitNoTunnel(t, b.echo)

	g.addPeer(t, addressOf(t, endpoint), reflector)
	b.awaitPath(t, b.client)
}
