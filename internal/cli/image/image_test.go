package image_test

import (
	"archive/tar"
	"bytes"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"github.com/outrigger-dev/outrigger/internal/cli/image"
)

const module = "\x00asm\x01\x00\x00\x00"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// serve starts a registry that wants the given password, or none, and returns its address.
func serve(t *testing.T, password string) string {
	t.Helper()
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	images := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, given, _ := r.BasicAuth(); given != password {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		images.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// checkContents reads the image as Istio does: plugin.wasm from the last layer.
func checkContents(t *testing.T, got v1.Image) {
	t.Helper()
	if err := validate.Image(got); err != nil {
		t.Fatal(err)
	}
	layers := must(got.Layers())
	files := tar.NewReader(must(layers[len(layers)-1].Uncompressed()))
	if file, contents := must(files.Next()).Name, must(io.ReadAll(files)); file != "plugin.wasm" || string(contents) != module {
		t.Errorf("the last layer holds %s: %q", file, contents)
	}
}

func TestPushedImageIsWhatIstioPulls(t *testing.T) {
	pinned := must(must(image.New([]byte(module))).Push(t.Context(), serve(t, "")+"/outrigger:1"))
	pulled := must(remote.Image(must(name.NewDigest(pinned))))
	checkContents(t, pulled)
	if m := must(pulled.Manifest()); m.MediaType != types.OCIManifestSchema1 || m.Layers[0].MediaType != types.OCILayer {
		t.Errorf("the manifest is %s with a layer of %s", m.MediaType, m.Layers[0].MediaType)
	}
}

func TestDigestDependsOnTheModuleAlone(t *testing.T) {
	reference := serve(t, "") + "/outrigger:1"
	push := func(module string) string { return must(must(image.New([]byte(module))).Push(t.Context(), reference)) }
	if first, again, other := push(module), push(module), push(module+"\x00"); first != again || first == other {
		t.Errorf("one module gave %s and %s, another %s", first, again, other)
	}
	if created := must(must(remote.Image(must(name.NewTag(reference)))).ConfigFile()).Created; !created.IsZero() {
		t.Errorf("the image records the time %v", created)
	}
}

func TestSavedImageLoadsAndIsReproducible(t *testing.T) {
	first, second := filepath.Join(t.TempDir(), "first.tar"), filepath.Join(t.TempDir(), "second.tar")
	for _, path := range []string{first, second} {
		if err := must(image.New([]byte(module))).Save(path); err != nil {
			t.Fatal(err)
		}
	}
	checkContents(t, must(tarball.ImageFromPath(first, nil)))
	if !bytes.Equal(must(os.ReadFile(first)), must(os.ReadFile(second))) {
		t.Error("two files of the same module differ")
	}
}

func TestPushUsesDockerLogin(t *testing.T) {
	address, packed := serve(t, "sesame"), must(image.New([]byte(module)))
	if _, err := packed.Push(t.Context(), address+"/outrigger:1"); err == nil || !strings.Contains(err.Error(), "401") {
		t.Errorf("without a login: %v, want a 401", err)
	}
	login := `{"auths": {"` + address + `": {"username": "ci", "password": "sesame"}}}`
	if err := os.WriteFile(filepath.Join(os.Getenv("DOCKER_CONFIG"), "config.json"), []byte(login), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := packed.Push(t.Context(), address+"/outrigger:1"); err != nil {
		t.Errorf("with a login: %v", err)
	}
}

func TestBadInputIsRefused(t *testing.T) {
	if _, err := image.New([]byte("#!/bin/sh")); err == nil {
		t.Error("a script was packed as a module")
	}
	address := serve(t, "")
	for _, reference := range []string{"", address + "/outrigger", address + "/Out Rigger:1"} {
		_, err := must(image.New([]byte(module))).Push(t.Context(), reference)
		if err == nil || !strings.Contains(err.Error(), "REGISTRY/REPOSITORY:TAG") {
			t.Errorf("pushing to %q: %v, want the form of a reference", reference, err)
		}
	}
}
