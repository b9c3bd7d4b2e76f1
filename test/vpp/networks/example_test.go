//go:build interop

package networks

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sixlane.dev/sixlane/internal/testenv"
	"sixlane.dev/sixlane/test/e2e/harness"
)

func TestTheExamplesCommandsWork(t *testing.T) {
	name := harness.Lab(t).Name()
	testenv.RequireProgram(t, "dpdk-testpmd")
	program, err := filepath.Abs(filepath.Join(harness.Programs(t), "sixlane-lab"))
	harness.Must(t, err)
	readme, err := os.ReadFile(checkout + "/examples/vpp/README.md")
	harness.Must(t, err)
	t.Cleanup(func() { harness.Kubectl(t, "delete", "--ignore-not-found", "-f", checkout+"/examples/vpp") })

	var shown strings.Builder
	for line := range strings.Lines(string(readme)) {
		if arguments, found := strings.CutPrefix(line, "sudo bin/sixlane-lab "); found && !strings.HasPrefix(arguments, "up") {
			cmd := exec.CommandContext(t.Context(), program, append([]string{"--name", name}, strings.Fields(arguments)...)...)
			cmd.Dir, cmd.Stdout, cmd.Stderr = checkout, &shown, &shown
			if err := cmd.Run(); err != nil {
				t.Fatalf("%s%v\n%s", line, err, &shown)
			}
		}
	}
	harness.Contains(t, shown.String(), "bytes from 192.168.7.7", "bytes from 172.16.7.1")
}
