package image

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/outrigger-dev/outrigger/envoy"
)

// Where the container has its two programs.
const outriggerFile, envoyFile = "/usr/local/bin/outrigger", "/usr/local/bin/envoy"

// defaultFile is the built-in default, on an address that reaches out of the container.
const defaultFile = `listen: 0.0.0.0:8787
providers: {openai: {}, anthropic: {}}
`

// settings say how an engine runs the container.
var settings = v1.Config{
	User:       "65532:65532", // a number, so that Kubernetes can tell that it is not root
	WorkingDir: "/etc/outrigger",
	// func-e looks up the user, and the image has no /etc/passwd.
	Env:        []string{"PATH=/usr/local/bin", "USER=outrigger", "HOME=/tmp", "ENVOY_PATH=" + envoyFile},
	Entrypoint: []string{outriggerFile},
	// Each worker holds a copy of the module, and a container may see all cores of a large machine.
	Cmd:          []string{"run", "--workers", "2"},
	ExposedPorts: map[string]struct{}{"8787/tcp": {}},
	Volumes:      map[string]struct{}{"/tmp": {}}, // all that it writes to
	Healthcheck: &v1.HealthConfig{
		Test:     []string{"CMD", outriggerFile, "health"},
		Interval: 10 * time.Second, StartPeriod: time.Minute,
	},
}

// Container packs the two programs with what they need of this machine: its shared libraries and root certificates.
// The image has Docker's format, since OCI's has no health check.
func Container(ctx context.Context, outriggerPath, envoyPath string) (Image, error) {
	if runtime.GOOS != "linux" {
		return Image{}, errors.New("the container can only be packed on Linux")
	}
	system, err := sharedLibraries(ctx, outriggerPath, envoyPath)
	if err != nil {
		return Image{}, err
	}
	system[envoy.DebianRoots] = envoy.SystemRoots()

	packed, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"}, Config: settings,
	})
	// What changes most often comes last, so that a new release pulls little.
	if err == nil {
		packed, err = addLayer(packed, system, file{"tmp/", 0o1777, nil}, file{"etc/outrigger/outrigger.yaml", 0o644, []byte(defaultFile)})
	}
	if err == nil {
		packed, err = addLayer(packed, map[string]string{envoyFile: envoyPath})
	}
	if err == nil {
		packed, err = addLayer(packed, map[string]string{outriggerFile: outriggerPath})
	}
	return Image{packed}, err
}

// libraryPath finds the path in a line of ldd, such as "libc.so.6 => /lib/libc.so.6 (0x7f00)".
var libraryPath = regexp.MustCompile(`(?m)(/\S+) \(0x[0-9a-f]+\)$`)

// sharedLibraries returns the libraries that the programs load, each under its own path.
func sharedLibraries(ctx context.Context, outriggerPath, envoyPath string) (map[string]string, error) {
	list, err := exec.CommandContext(ctx, "ldd", "--", envoyPath).CombinedOutput()
	if err != nil || strings.Contains(string(list), "not found") {
		return nil, errors.Join(fmt.Errorf("%s is not an Envoy that runs on this machine: %s", envoyPath, strings.TrimSpace(string(list))), err)
	}
	more, _ := exec.CommandContext(ctx, "ldd", "--", outriggerPath).Output() // it fails for a static build, which loads none
	found := map[string]string{}
	for _, match := range libraryPath.FindAllStringSubmatch(string(list)+string(more), -1) {
		found[match[1]] = match[1]
	}
	return found, nil
}

// addLayer adds the given files, copies of this machine's by their path in the image, and the folders of both.
func addLayer(base v1.Image, copies map[string]string, files ...file) (v1.Image, error) {
	for target, source := range copies {
		content, err := os.ReadFile(source)
		if err != nil {
			return nil, err
		}
		files = append(files, file{strings.TrimPrefix(target, "/"), 0o755, content})
	}
	for _, f := range files {
		for folder := path.Dir(path.Clean(f.path)); folder != "."; folder = path.Dir(folder) {
			files = append(files, file{folder + "/", 0o755, nil})
		}
	}
	slices.SortFunc(files, func(a, b file) int { return strings.Compare(a.path, b.path) })
	layer, err := newLayer(types.DockerLayer, slices.CompactFunc(files, func(a, b file) bool { return a.path == b.path })...)
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}
