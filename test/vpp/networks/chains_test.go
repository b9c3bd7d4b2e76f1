//go:build interop

package networks

import (
	"fmt"
	"os"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/lab/topology"
	"sixlane.dev/sixlane/internal/testenv"
	"sixlane.dev/sixlane/test/e2e/harness"
)

const checkout = "../../.."

// startTestpmd starts the example's pod.
func startTestpmd(t *testing.T) harness.Pod {
	t.Helper()
	harness.Lab(t)
	testenv.RequireProgram(t, "dpdk-testpmd")
	manifest, err := os.ReadFile(checkout + "/examples/vpp/testpmd.yaml")
	harness.Must(t, err)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault}}
	harness.Must(t, yaml.UnmarshalStrict(manifest, pod))
	return harness.StartPods(t, pod)[0]
}

// startChain leads a client through testpmd to an echo server.
func startChain(t *testing.T, payload, clientNode, serverNode string) (harness.Pod, *harness.Server) {
	t.Helper()
	chain := harness.NewChain(t, "fast", fmt.Sprintf(`{dataplane: VPP, payload: %s, cidrs: [172.16.1.0/24, "fd00:172::/64"],
		hops: [{name: testpmd, in: memif1, out: memif2}, {name: gateway}]}`, payload))
	harness.Create(t, chain)
	pods := harness.StartPods(t, harness.NewClient("client", clientNode, "fast@eth1"), harness.NewFunction("gateway", serverNode, "gateway"))
	harness.AwaitChain(t, chain, v1alpha1.ReasonForwarding, "testpmd(1) > gateway(1)")
	return pods[0], pods[1].AsLastHop(chain).Serve(t, harness.EchoPort)
}

func TestTestpmdIsAFunctionInAChain(t *testing.T) {
	startTestpmd(t)
	for _, payload := range []string{"IP", "Ethernet"} {
		t.Run(payload+" from and to eBPF", func(t *testing.T) {
			client, server := startChain(t, payload, topology.Master, withoutVPP)
			client.Carries(t, server)
		})
		t.Run(payload+" from and to VPP", func(t *testing.T) {
			client, server := startChain(t, payload, withVPP, withVPP)
			client.Carries(t, server)
		})
	}
}
