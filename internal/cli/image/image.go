// Package image packs the Wasm module as the OCI image that Istio pulls.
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

// Image is an image of one layer, which holds the module.
type Image struct{ oci v1.Image }

// New packs a module. The image records no time and no owner, so the same module always gives the same digest.
func New(module []byte) (Image, error) {
	if !bytes.HasPrefix(module, []byte("\x00asm")) {
		return Image{}, errors.New("the module is not WebAssembly")
	}
	layer, err := tarball.LayerFromOpener(
		func() (io.ReadCloser, error) { return archive(module) }, tarball.WithMediaType(types.OCILayer))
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

func archive(module []byte) (io.ReadCloser, error) {
	var buffer bytes.Buffer
	files := tar.NewWriter(&buffer)
	if err := files.WriteHeader(&tar.Header{Name: moduleFile, Mode: 0o644, Size: int64(len(module))}); err != nil {
		return nil, err
	}
	if _, err := files.Write(module); err != nil {
		return nil, err
	}
	return io.NopCloser(&buffer), files.Close()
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
