// Package image builds container images from this machine's files, with no Docker.
package image

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// Image is a built image and its name.
type Image struct {
	v1.Image
	Tag name.Tag
}

// File is one entry of an image: a copy of Source, a file of Text, a symbolic link to Link or else a scratch folder.
type File struct {
	Path   string
	Source string
	Text   string
	Link   string
}

// Build makes an image of one layer. The same files give the same digest. Of files with one path, the first is kept.
func Build(reference string, config v1.Config, files []File) (Image, error) {
	tag, err := name.NewTag(reference, name.StrictValidation)
	if err != nil {
		return Image{}, err
	}
	archive, err := pack(files)
	if err != nil {
		return Image{}, fmt.Errorf("building %s: %w", reference, err)
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err = mutate.ConfigFile(base, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, Config: config, RootFS: v1.RootFS{Type: "layers"},
	})
	if err != nil {
		return Image{}, err
	}
	// Compressing the layer would take longer than all else that happens to it on one machine.
	built, err := mutate.AppendLayers(base, static.NewLayer(archive, types.OCIUncompressedLayer))
	return Image{Image: built, Tag: tag}, err
}

// Save writes a tarball for `ctr images import`, `docker load` or `crane push`.
func (i Image) Save(path string) error {
	return tarball.WriteToFile(path, i.Tag, i.Image)
}

func pack(files []File) ([]byte, error) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	packed := map[string]bool{}
	for _, file := range files {
		if packed[file.Path] {
			continue
		}
		packed[file.Path] = true
		header, content, err := file.entry()
		if err != nil {
			return nil, err
		}
		if err := w.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := w.Write(content); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return archive.Bytes(), err
}

func (f File) entry() (header *tar.Header, content []byte, err error) {
	const stickyAndOpen = 0o1000 | int64(fs.ModePerm)
	header = &tar.Header{Name: strings.TrimPrefix(f.Path, "/"), Mode: 0o755}
	switch {
	case f.Source != "":
		content, err = os.ReadFile(f.Source)
		header.Typeflag, header.Size = tar.TypeReg, int64(len(content))
	case f.Text != "":
		content = []byte(f.Text)
		header.Typeflag, header.Size = tar.TypeReg, int64(len(content))
	case f.Link != "":
		header.Typeflag, header.Linkname = tar.TypeSymlink, f.Link
	default:
		header.Typeflag, header.Mode = tar.TypeDir, stickyAndOpen
	}
	return header, content, err
}
