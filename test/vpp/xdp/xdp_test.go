//go:build interop

// Package xdp tests a VPP that polls its interface through af_xdp.
package xdp

import (
	"testing"

	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/lab/topology"
	"sixlane.dev/sixlane/test/e2e/harness"
)

const withVPP = topology.Worker2

func TestMain(m *testing.M) {
	harness.MainWithVPP(m, lab.Options{Name: "vpp-xdp", Topology: "subnets", Values: lab.Values{
		"dataplane=vpp", "vpp.driver=af_xdp", "vpp.mode=polling", `vpp.nodeSelector.kubernetes\.io/hostname=` + withVPP,
	}})
}

func TestThroughARestartAndARebootToTheUninstall(t *testing.T) {
	l, node := harness.Lab(t), harness.Host(t, withVPP)
	hasProgram := func() bool { return node.Link(t, topology.VPPInterface).Attrs().Xdp.Attached }
	server := harness.SharedPods(t, harness.NewPod("server", topology.Worker1))[0].Serve(t, harness.EchoPort)
	newClient := func(name string) harness.Pod {
		client := harness.SharedPods(t, harness.NewPod(name, withVPP))[0]
		client.Carries(t, server)
		return client
	}

	client := newClient("before")
	harness.ExpectRecovery(t, withVPP, func() error { return client.ProbeBoth(server) })

	harness.Must(t, l.Reboot(t.Context(), withVPP))
	newClient("after")

	harness.Equal(t, "whether eth1 has an XDP program", hasProgram(), true)
	harness.Must(t, l.Uninstall(t.Context()))
	harness.Equal(t, "whether it has one after the uninstall", hasProgram(), false)
}
