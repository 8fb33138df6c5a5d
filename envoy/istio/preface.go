package istio

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/outrigger-dev/outrigger/internal/core/metrics"
)

// statTags is the pod annotation that turns the module's packed names into Prometheus labels.
const statTags = "sidecar.istio.io/extraStatTags"

// preface returns the comment at the head of the output. It holds what kubectl apply cannot do: the Secret, whose
// content must be in no output, and the change to a Deployment that somebody else owns.
func (m *mesh) preface() string {
	var text strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&text, "# "+format+"\n", args...) }
	line("Outrigger for Istio 1.31 or later, in %s mode. Written by outrigger render istio.", m.Mode)
	line("Clients call %s://%s.", m.scheme(), strings.Join(m.Hosts, ", "+m.scheme()+"://"))
	if m.Mode == Sidecar {
		line("For metrics with labels, give pods the annotation %s: %s", statTags, strings.Join(metrics.Labels, ","))
		return text.String()
	}
	line("First prepare the gateway's pods, which restart:")
	if variables := m.config.Variables(); len(variables) > 0 {
		var literals strings.Builder
		for _, name := range variables {
			fmt.Fprintf(&literals, ` --from-literal=%s="${%[1]s:?}"`, name)
		}
		line("  kubectl -n %s create secret generic %s%s", m.Namespace, m.Secret, &literals)
	}
	for i, folder := range m.keyFolders() {
		var files strings.Builder
		for _, name := range m.config.Plan.Secrets {
			if file := m.config.Credentials[name].File; path.Dir(file) == folder {
				fmt.Fprintf(&files, " --from-file=%q", file)
			}
		}
		line("  kubectl -n %s create secret generic %s%s", m.Namespace, m.folderSecret(i), &files)
	}
	line("  kubectl -n %s patch deployment %s --patch '%s'", m.Namespace, m.Gateway, m.podPatch())
	return text.String()
}

func (m *mesh) scheme() string {
	if m.TLSSecret != "" {
		return "https"
	}
	return "http"
}

// podPatch gives the gateway's proxy its variables and key files from Secrets, and its metrics their labels.
func (m *mesh) podPatch() []byte {
	pod := object{"metadata": object{"annotations": object{statTags: strings.Join(metrics.Labels, ",")}}}
	var env []object
	for _, name := range m.config.Variables() {
		env = append(env, object{"name": name, "valueFrom": object{"secretKeyRef": object{"name": m.Secret, "key": name}}})
	}
	proxy := object{"name": "istio-proxy"}
	spec := object{"containers": []object{proxy}}
	if env != nil {
		pod["spec"], proxy["env"] = spec, env
	}
	var volumes, mounts []object
	for i, folder := range m.keyFolders() {
		volumes = append(volumes, object{"name": m.folderSecret(i), "secret": object{"secretName": m.folderSecret(i)}})
		mounts = append(mounts, object{"name": m.folderSecret(i), "mountPath": folder, "readOnly": true})
		pod["spec"], spec["volumes"], proxy["volumeMounts"] = spec, volumes, mounts
	}
	patch, _ := json.Marshal(object{"spec": object{"template": pod}}) // strings always marshal
	return patch
}

// keyFolders returns the folders of the key files. Each is a mounted Secret, which Kubernetes updates in place.
func (m *mesh) keyFolders() (folders []string) {
	for _, name := range m.config.Plan.Secrets {
		if file := m.config.Credentials[name].File; file != "" && !slices.Contains(folders, path.Dir(file)) {
			folders = append(folders, path.Dir(file))
		}
	}
	return folders
}

func (m *mesh) folderSecret(i int) string { return fmt.Sprint(m.Secret, "-files-", i+1) }
