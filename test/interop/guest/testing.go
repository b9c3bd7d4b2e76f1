package guest

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"sixlane.dev/sixlane/internal/lab/toolbox"
	"sixlane.dev/sixlane/internal/testenv"
	"sixlane.dev/sixlane/test/e2e/harness"
)

// patience bounds a boot or a script. Emulation on a busy machine can be a hundred times slower than the real thing.
const patience = 5 * time.Minute

// Start boots a guest for the length of a test, and fills in the required options. The kernel is the one that
// `make interop` unpacks, unless SIXLANE_GUEST_KERNEL names the folder of another.
func Start(t testing.TB, options Options) *Guest {
	t.Helper()
	for _, program := range []string{Emulator, "cpio", "modprobe"} {
		if _, err := exec.LookPath(program); err != nil {
			testenv.Unavailable(t, fmt.Sprintf("needs %s, which `make interop` installs", program))
		}
	}
	tools, err := toolbox.Find()
	if err != nil {
		t.Fatal(err)
	}
	options.Kernel, err = FindKernel(cmp.Or(os.Getenv("SIXLANE_GUEST_KERNEL"), filepath.Join(string(tools), "kernel")))
	if err != nil {
		testenv.Unavailable(t, fmt.Sprintf("needs a kernel, which `make interop` unpacks: %v", err))
	}
	options.Busybox, options.Folder = tools.Program("busybox"), t.TempDir()

	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	g, err := Boot(ctx, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("booted Linux %s", options.Kernel.Release)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the guest's console:\n%s", g.Console())
		}
		if err := g.Close(); err != nil {
			t.Error(err)
		}
	})
	return g
}

// TapIn gives a host of the lab a tap that is up, for the length of a test.
func TapIn(t testing.TB, host harness.Place, name string) (tap *os.File) {
	t.Helper()
	harness.Must(t, host.Do(func() (err error) {
		tap, err = OpenTap(name)
		return err
	}))
	t.Cleanup(func() { tap.Close() })
	host.Run(t, "ip", "link", "set", name, "up")
	return tap
}

// Must runs a script, given as for fmt.Sprintf, and stops the test if it fails. It also works in a test's cleanup.
func (g *Guest) Must(t testing.TB, format string, arguments ...any) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), patience)
	defer cancel()
	script := fmt.Sprintf(format, arguments...)
	output, err := g.Run(ctx, script)
	if err != nil {
		t.Fatalf("in the guest, %s: %v", script, err)
	}
	return output
}
