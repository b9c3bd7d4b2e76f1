// Package demo_test runs what a newcomer runs first.
package demo_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/test/e2e/harness"
)

func TestTheDemoAndAllThatItSuggestsWorkAwayFromTheCheckout(t *testing.T) {
	elsewhere, name := t.TempDir(), fmt.Sprint("e2e-demo-", os.Getpid())
	harness.Must(t, os.CopyFS(elsewhere, os.DirFS(harness.Programs(t))))
	t.Cleanup(func() { harness.Must(t, lab.Down(name)) })
	shell := func(line string) string {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", line)
		cmd.Dir = elsewhere
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", line, err, output)
		}
		return string(output)
	}

	shown := shell("./sixlane-lab demo --name " + name)
	for line := range strings.Lines(shown) {
		if _, arguments, suggested := strings.Cut(line, "./sixlane-lab "); suggested {
			shown += shell("./sixlane-lab " + arguments)
		}
	}
	for _, want := range []string{
		"over r2-r7", "have moved to r5", "take different paths", "r3 → r4 → r6 → r8", "The outage lasted",
		"waypoint", "Sixlane is ready", "3 packets captured", "patched",
	} {
		if !strings.Contains(shown, want) {
			t.Errorf("%q is missing from:\n%s", want, shown)
		}
	}
	if _, err := lab.Open(name); err == nil {
		t.Error("the last suggestion should have removed the lab")
	}
}
