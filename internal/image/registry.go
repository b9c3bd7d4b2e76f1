package image

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/google/renameio/v2"
)

// Registry is a folder laid out as the URLs of the OCI distribution API, so that serving its files is all that
// a pull needs. Any number of servers can share it, and it outlives them.
type Registry string

// Publish adds the image, or moves its tag. The host part of its name is not kept.
func (r Registry) Publish(image Image) error {
	repository := filepath.Join(string(r), "v2", image.Tag.RepositoryStr())
	if err := publishBlobs(filepath.Join(repository, "blobs"), image); err != nil {
		return err
	}
	manifest, err := image.RawManifest()
	if err != nil {
		return err
	}
	digest, err := image.Digest()
	if err != nil {
		return err
	}
	for _, reference := range []string{digest.String(), image.Tag.TagStr()} {
		if err := store(filepath.Join(repository, "manifests", reference), bytes.NewReader(manifest)); err != nil {
			return err
		}
	}
	return nil
}

func (r Registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if strings.Contains(request.URL.Path, "/manifests/") {
		w.Header().Set("Content-Type", string(types.OCIManifestSchema1))
	}
	http.FileServer(http.Dir(r)).ServeHTTP(w, request)
}

func publishBlobs(folder string, image Image) error {
	layers, err := image.Layers()
	if err != nil {
		return err
	}
	config, err := partial.ConfigLayer(image.Image)
	if err != nil {
		return err
	}
	for _, blob := range append(layers, config) {
		if err := publishBlob(folder, blob); err != nil {
			return err
		}
	}
	return nil
}

func publishBlob(folder string, blob v1.Layer) error {
	digest, err := blob.Digest()
	if err != nil {
		return err
	}
	content, err := blob.Compressed()
	if err != nil {
		return err
	}
	defer content.Close()
	return store(filepath.Join(folder, digest.String()), content)
}

// store replaces a file in one step, because a pull may be reading it.
func store(path string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // It only tidies up after an error that is already returned.
	if _, err := io.Copy(file, content); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
