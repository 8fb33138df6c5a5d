package config

import (
	"regexp"
	"slices"
	"strings"
)

// asideKey matches the top-level keys that are not settings: an editor's $schema, and holders of anchors.
var asideKey = regexp.MustCompile(`^(\$schema$|x-)`)

// synonyms are what other tools call our keys.
var synonyms = map[string]string{
	"base_url": "url", "api_base": "url", "endpoint": "url", "type": "api", "api_key_env": "key_env",
	"port": "listen", "fallbacks": "targets", "models": "model", "attempts": "max_attempts",
	"retries": "max_attempts", "max_retries": "max_attempts", "num_retries": "max_attempts",
	"circuit_breaker": "breaker", "requests_per_minute": "rpm", "tokens_per_minute": "tpm",
}

// homes says where the keys belong that are often put elsewhere.
var homes = map[string][]string{
	"under the top-level timeouts only, since routes share connections": {"connect"},
	"under timeouts":                 {"first_token", "attempt", "total", "idle"},
	"under retry":                    {"max_attempts", "base", "patience", "max_wait", "wait_out"},
	"under breaker":                  {"threshold", "reset"},
	"at the top level or on a route": {"retry", "timeouts", "breaker", "hedge", "fallback_on", "hold"},
	"at the top level":               {"providers", "routes", "listen", "admin", "client_keys_env", "redis", "proxy", "max_body", "max_buffered"},
	"on a provider":                  {"url", "api", "key_env", "key_file", "oauth", "region", "project", "vendor", "speaks", "auth_header", "headers", "ca_file"},
	"on a provider or a target":      {"rpm", "burst", "tpm", "max_concurrent", "drop", "set", "drop_betas"},
	"on a route":                     {"targets", "host"},
	"on a target":                    {"max_tokens", "weight"},
}

// keyFix returns the likely fix for a key that is not among those of its map.
func keyFix(e entry, keys []string) string {
	for home, residents := range homes {
		if slices.Contains(residents, e.key) {
			return "it belongs " + home
		}
	}
	holder := slices.IndexFunc(keys, func(key string) bool { return strings.HasSuffix(key, "_env") })
	switch {
	case slices.Contains(keys, synonyms[e.key]):
		return suggest(synonyms[e.key], keys)
	case holder >= 0 && (secretName.MatchString(e.key) || e.key+"_env" == keys[holder]):
		return strings.Replace(useKeyEnv, "key_env", keys[holder], 1)
	case e.node.Anchor != "" && slices.Contains(keys, "providers"):
		return "the name of a key that only holds an anchor starts with x-"
	case strings.Contains(e.key, ":"):
		return "put a space after the colon"
	case slices.Contains(keys, "reply") && isNull(e.node):
		return "put a text that has commas in quotes"
	}
	return suggest(e.key, keys)
}
