//go:build interop

// Package comparison_test runs `make comparison`'s command, briefly.
package comparison_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/test/e2e/harness"
)

func TestBothEncapsulationsAreChartedAndTheLabGoes(t *testing.T) {
	name, chart := fmt.Sprint("interop-comparison-", os.Getpid()), filepath.Join(t.TempDir(), "chart.svg")
	cmd := exec.Command(filepath.Join(harness.Programs(t), "sixlane-lab"), "comparison", chart, "--name", name, "--rounds=2", "--duration=100ms")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	picture, err := os.ReadFile(chart)
	harness.Must(t, err)
	// Each MTU shows that its encapsulation was in force.
	harness.Contains(t, string(picture), "Sixlane SRv6 against Sixlane IP-in-IP", "MTU 1480", "MTU 1356", "UDP, full size", "pod to Service, IPv4")
	if _, err := lab.Open(name); !errors.Is(err, lab.ErrNotUp) {
		t.Errorf("the lab is still there: %v", errors.Join(err, lab.Down(name)))
	}
}
