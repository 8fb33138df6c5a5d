package image_test

import (
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"github.com/outrigger-dev/outrigger/internal/cli/image"
)

// program stands in for both of the container's. `make test-image` runs the real ones.
const program = "/bin/sh"

func TestAPushedContainerIsValidAndReproducible(t *testing.T) {
	reference := serve(t, "") + "/outrigger:1"
	push := func() string {
		return must(must(image.Container(t.Context(), program, program)).Push(t.Context(), reference))
	}
	first, again := push(), push()
	if first != again {
		t.Errorf("the same files gave %s and %s", first, again)
	}
	if err := validate.Image(must(remote.Image(must(name.NewDigest(first))))); err != nil {
		t.Error(err)
	}
}

func TestAContainerNeedsAnEnvoyThatIsAProgram(t *testing.T) {
	for _, path := range []string{"image.go", "missing"} {
		if _, err := image.Container(t.Context(), program, path); err == nil || !strings.Contains(err.Error(), "is not an Envoy") {
			t.Errorf("%s: got %v", path, err)
		}
	}
}
