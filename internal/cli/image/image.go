// Package image packs two images: the Wasm module as Istio pulls it, and the gateway as a container.
package image

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// moduleFile is the file that Istio looks for in an image's last layer.
const moduleFile = "plugin.wasm"

// Image is ready to be saved or pushed.
type Image struct{ oci v1.Image }

// New packs a module. The image records no time and no owner, so the same module always gives the same digest.
func New(module []byte) (Image, error) {
	if !bytes.HasPrefix(module, []byte("\x00asm")) {
		return Image{}, errors.New("the module is not WebAssembly")
	}
	layer, err := newLayer(types.OCILayer, file{moduleFile, 0o644, module})
	if err != nil {
		return Image{}, err
	}
	// Istio ignores the platform, but docker load and some registries insist on one.
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: "amd64", RootFS: v1.RootFS{Type: "layers"}})
	if err != nil {
		return Image{}, err
	}
	base = mutate.ConfigMediaType(mutate.MediaType(base, types.OCIManifestSchema1), types.OCIConfigJSON)
	oci, err := mutate.AppendLayers(base, layer)
	return Image{oci}, err
}

// file is an entry of a layer. A path that ends in a slash is a folder.
type file struct {
	path    string
	mode    int64
	content []byte
}

func newLayer(kind types.MediaType, files ...file) (v1.Layer, error) {
	var buffer bytes.Buffer
	archive := tar.NewWriter(&buffer)
	for _, f := range files {
		if err := archive.WriteHeader(&tar.Header{Name: f.path, Mode: f.mode, Size: int64(len(f.content))}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(f.content); err != nil {
			return nil, err
		}
	}
	if err := archive.Close(); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(buffer.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(kind), tarball.WithCompressedCaching)
}

// Save writes the image to a file as outrigger:latest, in the archive that docker load, crane push and skopeo read.
func (i Image) Save(path string) error {
	return tarball.WriteToFile(path, name.MustParseReference("outrigger:latest"), i.oci)
}

// Push sends the image to a registry, with the credentials of docker login, and returns its name by digest.
// The reference must name its registry and tag, so that a slip does not publish to Docker Hub.
func (i Image) Push(ctx context.Context, reference string) (string, error) {
	tag, err := name.NewTag(reference, name.StrictValidation)
	if err != nil {
		return "", fmt.Errorf("%q is not of the form REGISTRY/REPOSITORY:TAG: %w", reference, err)
	}
	if err := remote.Write(tag, i.oci, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return "", fmt.Errorf("pushing %s: %w", reference, err)
	}
	digest, err := i.oci.Digest()
	if err != nil {
		return "", err
	}
	return tag.Digest(digest.String()).String(), nil
}
