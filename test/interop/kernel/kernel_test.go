//go:build interop

// Package kernel tries the data plane on kernels other than this machine's.
package kernel

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	cilium "github.com/cilium/ebpf"

	"sixlane.dev/sixlane/test/interop/guest"
)

const object = "../../../internal/dataplane/ebpf/object_bpfel.o"

func TestTheDistributionsKernel(t *testing.T) {
	g := boot(t)

	t.Run("its verifier accepts every program", func(t *testing.T) {
		spec, err := cilium.LoadCollectionSpec(object)
		if err != nil || len(spec.Programs) == 0 {
			t.Fatalf("no programs in %s: %v", object, err)
		}
		output := g.Must(t, "ln -s /programs/probe /tmp/load-object; /tmp/load-object /object.o")
		t.Log(output)
		for name := range spec.Programs {
			if !strings.Contains(output, "verified "+name+"\n") {
				t.Errorf("%s was not accepted", name)
			}
		}
	})

	t.Run("the data plane opens, or names the version that it needs", func(t *testing.T) {
		release := g.Must(t, "uname -r")
		want := "opened"
		if isBefore(t, release, 6, 6) {
			want = fmt.Sprintf("this kernel (%s) has no tcx hooks: Sixlane needs Linux 6.6 or later", release)
		}
		expectOfOpening(t, g, want)
	})
}

func TestAKernelWithIPv6Off(t *testing.T) {
	expectOfOpening(t, boot(t, "ipv6.disable=1"), "IPv6 is off in this kernel")
}

func boot(t *testing.T, arguments ...string) *guest.Guest {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return guest.Start(t, guest.Options{
		Arguments: arguments, Programs: map[string]string{"probe": self}, Files: map[string]string{"/object.o": object},
	})
}

func expectOfOpening(t *testing.T, g *guest.Guest, want string) {
	t.Helper()
	if got := g.Must(t, "ln -s /programs/probe /tmp/open-data-plane; /tmp/open-data-plane"); !strings.Contains(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func isBefore(t *testing.T, release string, version ...int) bool {
	var major, minor int
	if _, err := fmt.Sscanf(release, "%d.%d", &major, &minor); err != nil {
		t.Fatalf("reading the release %q: %v", release, err)
	}
	return slices.Compare([]int{major, minor}, version) < 0
}
