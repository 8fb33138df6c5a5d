package istio_test

import (
	"regexp"
	"testing"

	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/envoy/istio"
)

func TestPatchesApplyOnlyToProxiesThatAreNewEnough(t *testing.T) {
	versions := map[string]bool{
		"1.31.0": true, "1.31-dev": true, "1.31.4-distroless": true, "1.32.0-beta.1": true, "1.40.0": true, "1.100.2": true, "2.0.0": true, "10.1.0": true,
		"1.30.9": false, "1.3.1": false, "1.4.31": false, "1.9.0": false, "1.21.31": false, "0.8.0": false, "unknown": false, "": false,
	}
	for _, rendered := range []manifest{
		render(t, everything(t), istio.Options{}),
		render(t, config.Default(), istio.Options{Mode: istio.Ingress, Hosts: []string{"llm.test"}, Plaintext: true}),
		render(t, config.Default(), istio.Options{Mode: istio.Sidecar}),
	} {
		patches := 0
		for _, resource := range rendered.resources {
			for _, patch := range resource.Get("spec.configPatches").Array() {
				patches++
				pattern := regexp.MustCompile(patch.Get("match.proxy.proxyVersion").Str) // as istiod reads it
				for version, want := range versions {
					if pattern.MatchString(version) != want {
						t.Fatalf("%s of %s: applies to %q: want %v", patch.Get("applyTo"), resource.Get("metadata.name"), version, want)
					}
				}
			}
		}
		if patches == 0 {
			t.Error("there is no patch")
		}
	}
}
