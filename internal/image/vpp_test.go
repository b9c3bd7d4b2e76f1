package image

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sixlane.dev/sixlane/internal/testenv"
)

// installVPP lays out a stand-in under a prefix, and returns a link to it from elsewhere.
func installVPP(t *testing.T, prefix string, files ...string) (link string) {
	program, err := os.ReadFile("/bin/true")
	must(t, err)
	for _, file := range append(files, "bin/vpp", "bin/vppctl") {
		path := filepath.Join(prefix, file)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, program, 0o755))
	}
	link = filepath.Join(t.TempDir(), "vpp")
	must(t, os.Symlink(filepath.Join(prefix, "bin/vpp"), link))
	return link
}

func TestVPPIsFoundInEachLayout(t *testing.T) {
	testenv.RequireProgram(t, "ldd")
	for _, folder := range []string{"lib/x86_64-linux-gnu", "lib64", "lib"} {
		prefix, plugin := t.TempDir(), folder+"/vpp_plugins/memif_plugin.so"
		built, err := VPP("/bin/true", installVPP(t, prefix, plugin))
		must(t, err)
		files := contents(t, built)
		for _, want := range []string{"bin/vpp", "bin/vppctl", plugin} {
			if files[filepath.Join(prefix, want)[1:]] == "" {
				t.Errorf("with plugins in %s, the image lacks %s", folder, want)
			}
		}
	}
}

func TestVPPWithoutPluginsIsRefused(t *testing.T) {
	if _, err := VPP("/bin/true", installVPP(t, t.TempDir())); err == nil || !strings.Contains(err.Error(), "has no vpp_plugins") {
		t.Errorf("got %v", err)
	}
}
