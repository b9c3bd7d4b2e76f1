//go:build interop

package networks

import (
	"errors"
	"testing"

	"sixlane.dev/sixlane/internal/lab/topology"
	"sixlane.dev/sixlane/test/e2e/harness"
)

func TestAllIsBackSoonAfterVPPIsKilled(t *testing.T) {
	b, testpmd := newBed(t), startTestpmd(t)
	l2, l3 := b.memifs(t)
	client, gateway := startChain(t, "Ethernet", topology.Master, withoutVPP)
	onEBPF := onEth0(t, b.far).Serve(t, harness.EchoPort)
	finish := b.near.StartStreams(t, onEBPF.Address(harness.IPv6))

	harness.ExpectRecovery(t, withVPP, func() error {
		return errors.Join(client.ProbeBoth(gateway), b.near.ProbeBoth(b.echo), l2.ProbeBoth(b.echo), l3.ProbeBoth(b.echo))
	})
	finish()
	harness.ExpectNoRestart(t, testpmd, client, b.near, b.l2, b.l3)
}

func TestRestartingTheAgentLosesNothing(t *testing.T) {
	b := newBed(t)
	l2, l3 := b.memifs(t)
	var finishes []func()
	for _, from := range []harness.Place{b.near.Place, l2, l3} {
		harness.Eventually(t, "the memifs", func() error { return from.ProbeBoth(b.echo) })
		finishes = append(finishes, from.StartStreams(t, b.echo.Address(harness.IPv4), b.echo.Address(harness.IPv6)))
	}
	agent := harness.AgentOf(t, withVPP)
	agent.Kill(t, "KILL")
	agent.Successor(t)
	// A new pod's traffic shows that the new agent has gone over VPP.
	harness.StartPods(t, harness.NewTenantPod("latecomer", withVPP, "blue@eth1"))[0].Reach(t, b.echo.Address(harness.IPv4))
	for _, finish := range finishes {
		finish()
	}
}
