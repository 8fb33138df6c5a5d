package endpoint

import (
	"net/url"
	"strings"
)

// mergeQuery returns the client's parameters, less its key unless that is kept, and then the base's, which win.
// A dated api-version is for Azure's classic paths: one that has a version in it refuses a date.
func mergeQuery(client, base string, keepKey, keepDate bool) string {
	if client == "" {
		return base
	}
	var kept []string
	for param := range strings.SplitSeq(client, "&") {
		dated := strings.HasPrefix(param, "api-version=2")
		if name := nameOf(param); param != "" && (keepDate || !dated) && (keepKey || !namesKey(name)) && !hasParam(base, name) {
			kept = append(kept, param)
		}
	}
	if base != "" {
		kept = append(kept, base)
	}
	return strings.Join(kept, "&")
}

func namesKey(name string) bool {
	return name == "key" || name == "api-key" || name == "api_key" || name == "access_token"
}

func hasParam(query, name string) bool {
	for query != "" {
		var param string
		param, query, _ = strings.Cut(query, "&")
		if nameOf(param) == name {
			return true
		}
	}
	return false
}

func nameOf(param string) string {
	name, _, _ := strings.Cut(param, "=")
	return unescape(name)
}

// unescape decodes %XX. It leaves malformed text as it is.
func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// QueryKeys returns the keys that a path presents in its query, as some SDKs do.
func QueryKeys(path string) (keys []string) {
	_, query, _ := strings.Cut(path, "?")
	for param := range strings.SplitSeq(query, "&") {
		if name, key, _ := strings.Cut(param, "="); namesKey(unescape(name)) {
			keys = append(keys, unescape(key))
		}
	}
	return keys
}
