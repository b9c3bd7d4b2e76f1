// Package testenv says whether this machine can run a test, and gives tests a network of their own.
package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
)

// Unavailable skips the test and says why. Under CI=true it fails instead, so that no test goes missing unseen.
func Unavailable(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("cannot run here: %s", why)
	}
	t.Skip(why)
}

// RequireRoot stops a test that needs root where it has none.
func RequireRoot(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		Unavailable(t, "needs root, for network namespaces and eBPF")
	}
}

// RequireProgram stops a test whose program is not on PATH.
func RequireProgram(t testing.TB, name string) {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		Unavailable(t, fmt.Sprintf("needs %s, which `make test` installs", name))
	}
}
