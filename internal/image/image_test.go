package image

import (
	"archive/tar"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

func TestASavedImageHoldsJustThePrograms(t *testing.T) {
	folder := t.TempDir()
	for _, program := range []string{"sixlaned", "sixlane-cni", "sixlane-lab"} {
		must(t, os.WriteFile(filepath.Join(folder, program), []byte("I am "+program), 0o600))
	}
	built, err := Sixlane(folder)
	must(t, err)
	path := filepath.Join(folder, "image.tar")
	must(t, built.Save(path))

	loaded, err := tarball.ImageFromPath(path, &built.Tag)
	must(t, err)
	got := contents(t, loaded)
	want := map[string]string{
		"usr/bin/sixlaned":    "-rwxr-xr-x I am sixlaned",
		"usr/bin/sixlane-cni": "-rwxr-xr-x I am sixlane-cni",
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// contents gives the mode and the text of each file.
func contents(t *testing.T, image v1.Image) map[string]string {
	got := map[string]string{}
	for archive := tar.NewReader(mutate.Extract(image)); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		must(t, err)
		content, err := io.ReadAll(archive)
		must(t, err)
		got[header.Name] = header.FileInfo().Mode().String() + " " + string(content)
	}
	return got
}

func TestAMissingProgramIsAnError(t *testing.T) {
	if _, err := Sixlane(t.TempDir()); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
