//go:build interop

package backbone

import (
	"testing"

	"sixlane.dev/sixlane/test/e2e/harness"
)

const (
	examples = "../../../examples/"

	north, northBack = "r3 r2 r7 r8", "r8 r7 r2 r3"
)

func expectWays(t *testing.T, from, to host, there, back string) {
	t.Helper()
	for _, family := range harness.Families {
		from.AwaitWays(t, to.echo.Address(family), there, back)
	}
	from.Carries(t, to.echo)
}

func TestConfigMapsAndTheInjectorSteer(t *testing.T) {
	b := newBed(t)
	expectWays(t, b.client, b.server, north, northBack)

	t.Run("while they are there", func(t *testing.T) {
		const throughR5, throughR6, backThroughR6 = "r3 r4 r5 r6 r8", "r3 r4 r6 r8", "r8 r6 r4 r3"
		harness.Kubectl(t, "apply", "-f", examples+"configmap.yaml")
		t.Cleanup(func() { harness.Kubectl(t, "delete", "-f", examples+"configmap.yaml") })
		expectWays(t, b.client, b.server, throughR5, backThroughR6)

		harness.Sixlane(t, "policy", "inject", "-f", examples+"injector.yaml")
		t.Cleanup(func() { harness.Sixlane(t, "policy", "withdraw", "--all") })
		expectWays(t, b.stranger, b.server, throughR6, northBack)

		// With no lists of its own, the near node takes the injector's.
		harness.Kubectl(t, "patch", "configmap", "--namespace=srv6", "srv6-config-"+near, "--patch", `{"data": {"srv6": "node: worker1"}}`)
		expectWays(t, b.client, b.server, throughR6, northBack)
	})
	expectWays(t, b.client, b.server, north, northBack)
}
