//go:build interop

// Package tun_test runs the data plane's tests of tuns in a guest, whose kernel has vhost-net whatever this machine's has.
package tun_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sixlane.dev/sixlane/internal/image"
	"sixlane.dev/sixlane/internal/testenv"
	"sixlane.dev/sixlane/test/interop/guest"
)

func TestTunsInAGuest(t *testing.T) {
	vpp, err := exec.LookPath("vpp")
	if err != nil {
		t.Skip("needs vpp on PATH: install FD.io's packages vpp and vpp-plugin-core")
	}
	vpp, err = filepath.EvalSymlinks(vpp)
	testenv.Must(t, err)
	ip, err := exec.LookPath("ip")
	testenv.Must(t, err)
	tests := filepath.Join(t.TempDir(), "tests")
	if output, err := exec.Command("go", "test", "-c", "-vet=off", "-tags=vhost", "-o", tests, "sixlane.dev/sixlane/internal/dataplane/vpp").CombinedOutput(); err != nil {
		t.Fatalf("compiling the tests: %v\n%s", err, output)
	}
	files := filesOf(t, vpp)
	files["/tests"] = tests
	g := guest.Start(t, guest.Options{
		Hardware: []string{"-cpu", "max", "-smp", "2", "-m", "3072"}, // VPP may be built for AVX2
		Modules:  []string{"vhost_net", "tun", "veth", "nf_tables", "nft_ct", "nft_chain_nat", "nft_masq", "nft_nat"},
		Programs: map[string]string{"ip": ip}, Files: files,
	})
	g.Must(t, "mkdir -p /dev/shm")
	for _, test := range []string{"TestTunPods", "TestTunsPassTheSuite"} {
		t.Run(test, func(t *testing.T) {
			// Emulated, the suite can outlast the patience of Must.
			output, err := g.Run(t.Context(), fmt.Sprintf("CI=true PATH=$PATH:%s /tests -test.v -test.timeout 15m -test.run '^%s$'", filepath.Dir(vpp), test))
			testenv.Must(t, err)
			if t.Log(output); !strings.Contains(output, "--- PASS: "+test) {
				t.Error("it did not run")
			}
		})
	}
}

// filesOf leaves VPP and its plugins where this machine has them, since it looks for them from where it is.
func filesOf(t *testing.T, vpp string) map[string]string {
	programs := []string{vpp}
	for _, name := range []string{"abf", "acl", "af_packet", "cnat", "memif", "tap", "urpf", "vxlan"} {
		plugin, err := image.InLibraryFolder(vpp, "vpp_plugins/"+name+"_plugin.so")
		testenv.Must(t, err)
		programs = append(programs, plugin...)
	}
	files := map[string]string{}
	for _, program := range programs {
		needed, _ := image.Program(program, program) // what a plugin lacks, VPP has loaded already
		for _, file := range needed {
			files[file.Path] = file.Source
		}
		files[program] = program
	}
	return files
}
