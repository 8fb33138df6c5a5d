//go:build image

package container

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// project fills or changes a volume as the kubelet does: each file is a link through ..data, which is swapped.
func project(t *testing.T, volume string, files map[string]string) {
	t.Helper()
	version := harness.Must(os.MkdirTemp(volume, "..version")) //nolint:usetesting // it must lie inside the volume
	for name, content := range files {
		harness.WriteFile(t, filepath.Join(version, name), []byte(content))
		_ = os.Symlink("..data/"+name, filepath.Join(volume, name)) // it is there after the first time
	}
	harness.Check(t, os.Symlink(filepath.Base(version), volume+"/..new"))
	harness.Check(t, os.Rename(volume+"/..new", volume+"/..data"))
}

func words(list gjson.Result) (all []string) {
	for _, word := range list.Array() {
		all = append(all, word.Str)
	}
	return all
}

func TestTheChartsPodRuns(t *testing.T) {
	primary, backup := harness.Provider(t, "primary", nil), harness.Provider(t, "backup", nil)
	settings, keys := t.TempDir(), t.TempDir()
	install := func(target string) map[string]gjson.Result {
		resources := harness.Must(harness.RenderChart("--set=secrets={keys}", "--set-literal=config="+fmt.Sprintf(`
client_keys_file: /run/secrets/keys/clients
providers:
  primary: {url: "%s/v1", key_file: /run/secrets/keys/provider, rpm: 6000}
  backup: {url: "%s/v1", key_file: /run/secrets/keys/provider}
routes: [{targets: [%s]}]
`, primary.URL(), backup.URL(), target)))
		project(t, settings, map[string]string{"outrigger.yaml": resources["ConfigMap/outrigger"].Get(`data.outrigger\.yaml`).Str})
		return resources
	}
	project(t, keys, map[string]string{"clients": "sk-client", "provider": "sk-old"})
	resources := install("primary")

	const first = "spec.template.spec.containers.0"
	pod, redis := resources["Deployment/outrigger"].Get(first), words(resources["Deployment/outrigger-redis"].Get(first+".command"))
	harness.Run(t, exec.Command(redis[0], redis[1:]...))
	c := unpack(t)
	mountPath := func(name string) string { return pod.Get(`volumeMounts.#(name=="` + name + `").mountPath`).Str }
	c.seal(t, map[string]string{mountPath("config"): settings, mountPath("secret-0"): keys})
	c.start(t, words(pod.Get("args")))

	for _, probe := range []string{"startupProbe", "livenessProbe", "readinessProbe"} {
		get := pod.Get(probe + ".httpGet")
		// Not 127.0.0.1, since the kubelet calls the pod's own address.
		url := fmt.Sprintf("http://127.0.0.2:%s%s", pod.Get(`ports.#(name=="`+get.Get("port").Str+`").containerPort`), get.Get("path"))
		harness.Await(t, url, func() bool { return harness.Get(url).Status == http.StatusOK })
	}
	harness.Await(t, "status to say that Redis is up", func() bool {
		output, _ := c.command(c.Entrypoint[0], "status").Output()
		return strings.Contains(string(output), "Redis is up")
	})
	call := harness.Call{URL: gatewayURL, Model: "any", Headers: map[string]string{"authorization": "Bearer sk-client"}}
	served := func(p *fake.Provider, key string) func() bool {
		return func() bool {
			return call.Send().Text == fake.Greeting(p.Name()) && p.Hits()[p.Count()-1].Header.Get("authorization") == "Bearer "+key
		}
	}
	harness.Await(t, "a call with the Secret's key", served(primary, "sk-old"))
	project(t, keys, map[string]string{"clients": "sk-client", "provider": "sk-new"})
	harness.Await(t, "a call with the new key", served(primary, "sk-new"))
	install("backup")
	harness.Await(t, "a call on the new route", served(backup, "sk-new"))
}
