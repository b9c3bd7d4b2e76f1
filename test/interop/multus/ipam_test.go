//go:build interop

package multus_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sixlane.dev/sixlane/test/e2e/harness"
	"sixlane.dev/sixlane/test/e2e/multus"
)

// hostLocal has one address of each family to give, whichever node it is on.
func hostLocal(host int) string {
	return fmt.Sprintf(`"ipam": {"type": "host-local", "ranges": [
		[{"subnet": "192.168.5.0/24", "rangeStart": "192.168.5.%[1]d", "rangeEnd": "192.168.5.%[1]d"}],
		[{"subnet": "fd00:5::/64", "rangeStart": "fd00:5::%[1]d", "rangeEnd": "fd00:5::%[1]d"}]]}`, host)
}

func TestDelegatedAddressesAreRoutedOneByOneAndNeverDoubled(t *testing.T) {
	define(t, harness.NewNetwork(t, "ten", `cidrs: [192.168.5.0/24, "fd00:5::/64"]`), hostLocal(10))
	harness.Create(t, multus.Definition(t, "eleven", "ten", hostLocal(11)))
	pods := harness.StartPods(t, multus.Pod("first", "worker1", "ten"), multus.Pod("neighbour", "worker2", "eleven"))
	first, neighbour := multus.On(t, pods[0], "net1"), multus.On(t, pods[1], "net1")

	harness.Equal(t, "the first pod's addresses", first.Addresses, harness.Addresses("192.168.5.10", "fd00:5::10"))
	harness.Equal(t, "its neighbour's", neighbour.Addresses, harness.Addresses("192.168.5.11", "fd00:5::11"))
	multus.Reach(t, first, neighbour)
	for _, pod := range pods {
		harness.Equal(t, "the blocks of "+pod.Node(), len(harness.Shares(t, "ten")[pod.Node()].Blocks), 0)
	}
	awaitReservations(t, "worker1", "192.168.5.10", "fd00:5::10")

	second := multus.Pod("second", "master", "ten")
	harness.Create(t, second)
	multus.AwaitRefusal(t, second, "is taken by pod default/first")
	awaitReservations(t, "master")
	multus.Reach(t, neighbour, first)

	harness.Delete(t, pods[0].Object)
	awaitReservations(t, "worker1")
	heir := multus.On(t, harness.AwaitPod(t, second), "net1")
	harness.Equal(t, "the second pod's addresses", heir.Addresses, first.Addresses)
	multus.Reach(t, neighbour, heir)
}

// awaitReservations waits until host-local holds just these addresses of the definition "ten" on a node. It has a file
// for each, beside its lock and last_reserved_ip.
func awaitReservations(t *testing.T, node string, want ...string) {
	t.Helper()
	harness.Eventually(t, "host-local on "+node, func() error {
		found, err := harness.Lab(t).NodeCommand(t.Context(), node,
			"find", "/var/lib/cni/networks/ten", "-type", "f", "-not", "-name", "l*", "-printf", `%f\n`).Output()
		if held := slices.Sorted(strings.FieldsSeq(string(found))); err == nil && !slices.Equal(held, want) {
			return fmt.Errorf("it holds %v, want %v", held, want)
		}
		return err
	})
}
