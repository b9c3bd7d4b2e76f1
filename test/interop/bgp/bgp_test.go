//go:build interop

// Package bgp proves that BGP speakers and a decoder that are not ours agree with Sixlane: FRR, gobgpd and tshark.
// Each peer runs on a router of the backbone, at that router's loopback address.
//
//	r1 ─ r2 ───────── r7 ──┐
//	     │            │    r8 ─ worker2
//	     r3 ─ r4 ──── r6 ──┘
//	     │     └─ r5 ─┘
//	     master, worker1, injector
package bgp

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/lab/topology"
	"sixlane.dev/sixlane/internal/testenv"
	"sixlane.dev/sixlane/test/e2e/harness"
)

const (
	master   = topology.Master
	headend  = topology.Worker1
	endpoint = topology.Worker2

	ourASN   = 64512
	theirASN = 4200000001 // needs four octets (RFC 6793)
)

var values = lab.Values{"controlPlane=bgp", "srDomain.prefixes={fd00:0:34::/64}"}

func TestMain(m *testing.M) {
	harness.Main(m, lab.Options{Name: "interop-bgp", Topology: "backbone", Values: values})
}

// mesh is the chart's bgp.mesh, as the last test left it.
var mesh = "full"

// useMesh restarts every agent if it changes the mesh. Any reflector that is needed must be there already.
func useMesh(t *testing.T, want string) {
	t.Helper()
	if mesh != want {
		mesh = want
		harness.Must(t, harness.Lab(t).Install(t.Context(), append(values, "bgp.mesh="+want)...))
	}
}

func addressOf(t *testing.T, host string) netip.Addr {
	t.Helper()
	return harness.Host(t, host).Address(harness.IPv6)
}

// loopbackOf returns a router's own address, which is also its End SID.
func loopbackOf(router string) netip.Addr {
	return netip.MustParseAddr(fmt.Sprintf("fcff:%s::1", router[1:]))
}

func routerIDOf(router string) string { return "192.0.2." + router[1:] }

// podBlocks returns the next hop that each of the nodes' blocks should have.
func podBlocks(t *testing.T, nodes ...string) map[netip.Prefix]netip.Addr {
	t.Helper()
	blocks := map[netip.Prefix]netip.Addr{}
	for _, node := range nodes {
		for _, block := range harness.SRNode(t, node).PodBlocks {
			blocks[netip.MustParsePrefix(string(block))] = addressOf(t, node)
		}
	}
	return blocks
}

func requirePeer(t *testing.T, program string) {
	t.Helper()
	if _, err := os.Stat(harness.Lab(t).Toolbox.Program(program)); err != nil {
		testenv.Unavailable(t, fmt.Sprintf("needs %s, which `make interop` unpacks", program))
	}
}

// startDaemon starts a command that ends with the test's context. If the test fails, it shows the end of its output.
func startDaemon(t *testing.T, name string, cmd *exec.Cmd) {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), name+".log"))
	harness.Must(t, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	harness.Must(t, cmd.Start())
	t.Cleanup(func() {
		ending := cmd.Wait()
		if t.Failed() {
			output, err := os.ReadFile(log.Name())
			harness.Must(t, err)
			t.Logf("%s (%v):\n%s", name, ending, output[max(0, len(output)-3000):])
		}
	})
}
