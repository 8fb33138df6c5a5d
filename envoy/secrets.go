package envoy

import (
	"path/filepath"

	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/config/plan"
)

const useRun = "only `outrigger run` fetches tokens, so run that or its container here, or have another program keep a token in a key_file"

// CheckCredentials refuses, as config.Problems, the credentials that an Envoy cannot get by itself.
func CheckCredentials(c *config.Config) error {
	return c.Refuse(map[config.CredentialKind]string{config.OAuthToken: useRun, config.GoogleToken: useRun})
}

// SecretsSocket returns the cluster through which the module fetches secrets from `outrigger run`.
func SecretsSocket(path string) Object {
	return baseCluster(plan.SecretsCluster, Object{"pipe": Object{"path": path}})
}

// keyFiles returns an internal listener that serves the module each key file, and the cluster that leads to it. Envoy
// reads a file again when something is renamed into its folder. Both lists are empty if there is no such file.
func keyFiles(c *config.Config) (listeners, clusters []Object) {
	var hosts []Object
	for _, name := range c.Plan.Secrets {
		if path := c.Credentials[name].File; path != "" {
			hosts = append(hosts, Object{"name": name.Authority(), "domains": []string{name.Authority()}, "routes": []Object{{
				"match":           Object{"prefix": "/"},
				"direct_response": Object{"status": 200, "body": watchedFile(path)},
			}}})
		}
	}
	if hosts == nil {
		return nil, nil
	}
	routes := Inline(Object{"virtual_hosts": hosts, "max_direct_response_body_size_bytes": 1 << 20})
	listener := Object{"name": plan.SecretsCluster, "internal_listener": Object{}, "filter_chains": httpChains(plan.SecretsCluster, routes, nil)}
	return []Object{listener}, []Object{baseCluster(plan.SecretsCluster, internal(plan.SecretsCluster))}
}

func watchedFile(path string) Object {
	return Object{"filename": path, "watched_directory": Object{"path": filepath.Dir(path)}}
}

func internal(listener string) Object {
	return Object{"envoy_internal_address": Object{"server_listener_name": listener}}
}
