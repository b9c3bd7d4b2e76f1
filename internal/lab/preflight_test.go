package lab

import (
	"strings"
	"testing"
)

func TestKernelVersions(t *testing.T) {
	for release, accepted := range map[string]bool{
		"5.15.0-91-generic": false, "6.1.0-18-amd64": false, "6.5.13": false, "unknown": false,
		"6.6.0": true, "6.12.38+deb13-amd64": true, "7.0.1": true,
	} {
		if err := checkKernel(release); (err == nil) != accepted {
			t.Errorf("%s: got %v", release, err)
		}
	}
}

func TestUpNamesAllThatIsMissing(t *testing.T) {
	t.Setenv("SIXLANE_CACHE", t.TempDir())
	_, err := Up(t.Context(), Options{Name: "never-starts", Topology: "backbone", Programs: t.TempDir()})
	for _, want := range []string{"sixlaned", "kubelet", "isisd", "make build"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, which does not mention %s", err, want)
		}
	}
}
