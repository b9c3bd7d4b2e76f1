package harness

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"sixlane.dev/sixlane/internal/lab"
)

// Demo is a run of `sixlane-lab demo` away from the checkout, which has left its lab up.
type Demo struct {
	Cluster
	// Shown is what it printed.
	Shown string

	folder string
}

// PlayDemo runs the command, such as "demo", and stops the test if that fails.
func PlayDemo(t testing.TB, command string) Demo {
	t.Helper()
	d, name := Demo{folder: t.TempDir()}, fmt.Sprint("e2e-demo-", os.Getpid())
	Must(t, os.CopyFS(d.folder, os.DirFS(Programs(t))))
	t.Cleanup(func() { Must(t, lab.Down(name)) })
	d.Shown = d.run(t, command+" --name "+name)

	var err error
	d.Lab, err = lab.Open(name)
	Must(t, err)
	d.Client, err = newClient(d.Lab)
	Must(t, err)
	return d
}

// FollowSuggestions runs each command that the demo printed, of which the last must remove the lab.
func (d Demo) FollowSuggestions(t testing.TB) (shown string) {
	t.Helper()
	for line := range strings.Lines(d.Shown) {
		if _, arguments, suggested := strings.Cut(line, "./sixlane-lab "); suggested {
			shown += d.run(t, arguments)
		}
	}
	if _, err := lab.Open(d.Lab.Name()); err == nil {
		t.Error("the last suggestion should have removed the lab")
	}
	return shown
}

func (d Demo) run(t testing.TB, arguments string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-c", "./sixlane-lab "+arguments)
	cmd.Dir = d.folder
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("sixlane-lab %s: %v\n%s", arguments, err, output)
	}
	return string(output)
}
