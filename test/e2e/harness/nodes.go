package harness

import (
	"fmt"
	"net/netip"
	"path/filepath"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/lab/topology"
)

// Nodes names the cluster's nodes.
var Nodes = []string{topology.Master, topology.Worker1, topology.Worker2}

// rootOf returns the folder under which a node's own files show.
func rootOf(l *lab.Lab, node string) (string, error) {
	network, err := l.NetworkNamespace(node)
	return filepath.Join(network, "../../root"), err
}

// SRNode returns what the cluster knows of a node.
func SRNode(t testing.TB, node string) v1alpha1.SRNodeSpec {
	t.Helper()
	object := &v1alpha1.SRNode{ObjectMeta: metav1.ObjectMeta{Name: node}}
	Must(t, Refresh(t, object))
	return object.Spec
}

// SID returns a node's SID of that behaviour.
func SID(t testing.TB, node string, behavior v1alpha1.Behavior) netip.Addr {
	t.Helper()
	for _, plane := range SRNode(t, node).DataPlanes {
		for _, sid := range plane.SIDs {
			if sid.Behavior == behavior {
				return netip.MustParseAddr(string(sid.Address))
			}
		}
	}
	t.Fatalf("%s publishes no %s SID", node, behavior)
	return netip.Addr{}
}

// DecapsulationSID returns a node's End.DT4 or End.DT6 SID.
func DecapsulationSID(t testing.TB, node string, family Family) netip.Addr {
	t.Helper()
	return SID(t, node, Choose(family, v1alpha1.BehaviorEndDT4, v1alpha1.BehaviorEndDT6))
}

// Decapsulation returns the End.DT4 or End.DT6 among some SIDs, or else the zero address.
func Decapsulation(sids []v1alpha1.SID, family Family) netip.Addr {
	for _, sid := range sids {
		if sid.Behavior == Choose(family, v1alpha1.BehaviorEndDT4, v1alpha1.BehaviorEndDT6) {
			return netip.MustParseAddr(string(sid.Address))
		}
	}
	return netip.Addr{}
}

// PodNetworkAddress returns the address that a node holds in its own pod block.
func PodNetworkAddress(t testing.TB, node string, family Family) netip.Addr {
	t.Helper()
	var firsts []netip.Addr
	for _, block := range SRNode(t, node).PodBlocks {
		firsts = append(firsts, netip.MustParsePrefix(string(block)).Addr().Next())
	}
	return family.Pick(firsts)
}

// Report returns a node's last report on itself. Its counters may be five seconds old.
func Report(t testing.TB, node string) v1alpha1.NodeReport {
	t.Helper()
	object := &v1alpha1.SRNodeStatus{ObjectMeta: metav1.ObjectMeta{Name: node}}
	Must(t, Refresh(t, object))
	return object.Status
}

// Drops counts packets by the reason for which they were dropped.
type Drops map[string]int64

// DropWatch follows a node's drop counters.
type DropWatch struct {
	node   string
	before Drops
}

// WatchDrops starts counting from the node's last report.
func WatchDrops(t testing.TB, node string) DropWatch {
	t.Helper()
	return DropWatch{node, Report(t, node).Drops}
}

// Expect waits until the node has reported at least so many more drops for each reason.
func (w DropWatch) Expect(t testing.TB, want Drops) {
	t.Helper()
	Eventually(t, "drops on "+w.node, func() error {
		now := Report(t, w.node).Drops
		for reason, count := range want {
			if got := now[reason] - w.before[reason]; got < count {
				return fmt.Errorf("%d more for %s, want %d; the counters went from %v to %v", got, reason, count, w.before, now)
			}
		}
		return nil
	})
}
