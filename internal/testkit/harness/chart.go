package harness

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"
	"sigs.k8s.io/yaml"
)

// Chart returns the arguments with which helm takes the chart as the release outrigger in the namespace llm.
func Chart(more ...string) []string {
	return append([]string{"outrigger", filepath.Join(checkout(), "charts", "outrigger"), "--namespace=llm", "--set=image=registry.test/outrigger:1"}, more...)
}

// RenderChart runs the helm on the PATH, and returns each resource by KIND/NAME.
func RenderChart(args ...string) (map[string]gjson.Result, error) {
	var problems strings.Builder
	helm := exec.Command("helm", append([]string{"template", "--kube-version=1.30.0"}, Chart(args...)...)...)
	helm.Stderr = &problems
	output, err := helm.Output()
	if err != nil {
		return nil, errors.Join(err, errors.New(problems.String()))
	}
	resources := map[string]gjson.Result{}
	for document := range strings.SplitSeq(string(output), "\n---\n") {
		resource := gjson.ParseBytes(Must(yaml.YAMLToJSONStrict([]byte(document))))
		resources[resource.Get("kind").Str+"/"+resource.Get("metadata.name").Str] = resource
	}
	return resources, nil
}
