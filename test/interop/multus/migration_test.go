//go:build interop

package multus_test

import (
	"fmt"
	"testing"

	"sixlane.dev/sixlane/test/e2e/harness"
	"sixlane.dev/sixlane/test/e2e/multus"
)

// calicoNetwork is a Network and its definition as Calico-VPP has them. It allows one range, of either family.
const calicoNetwork = `
apiVersion: projectcalico.org/v3
kind: Network
metadata: {name: %[1]s}
spec: {vni: %[2]d, range: "%[3]s"}
---
apiVersion: k8s.cni.cncf.io/v1
kind: NetworkAttachmentDefinition
metadata: {name: %[1]s-conf}
spec:
  config: |
    {"name": "%[1]s", "cniVersion": "0.3.0", "plugins": [{
      "type": "calico",
      "ipam": {"type": "whereabouts", "network": "%[1]s"},
      "dataplane_options": {"type": "grpc", "network_name": "%[1]s"}}]}
---`

func TestCalicoVPPsPodsAndServicesWorkOnWhatConvertPrints(t *testing.T) {
	calico := fmt.Sprintf(calicoNetwork, "ipv4", 4, "172.19.0.0/16") + fmt.Sprintf(calicoNetwork, "ipv6", 6, "fd00:19::/64")
	converted := harness.WriteFile(t, "sixlane.yaml", harness.Sixlane(t, "convert", harness.WriteFile(t, "calico.yaml", calico)))
	harness.Kubectl(t, "create", "--filename", converted)
	t.Cleanup(func() { harness.Kubectl(t, "delete", "--filename", converted) })
	multus.AwaitNetwork(t, "ipv4")
	multus.AwaitNetwork(t, "ipv6")

	const networks = "ipv4-conf@ipv4, ipv6-conf@ipv6"
	pods := harness.StartPods(t, multus.Pod("client", "worker1", networks), multus.Pod("server", "worker2", networks))
	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		network := harness.Choose(family, "ipv4", "ipv6")
		client, server := multus.On(t, pods[0], network), multus.On(t, pods[1], network)
		multus.Reach(t, client, server)

		service := harness.CreateService(t, multus.CalicoService(network, pods[1]))
		backend := server.Serve(t, harness.EchoPort)
		multus.Converse(t, client, service.Address(family))
		multus.ExpectClient(t, backend, client.Address(family))
	})
}
