package endpoint

import (
	"encoding/hex"
	"strings"
)

// mergeQuery returns the client's parameters, less its key unless that is kept, and then the base's, which win.
func mergeQuery(client, base string, keepKey bool) string {
	if client == "" {
		return base
	}
	var kept []string
	for param := range strings.SplitSeq(client, "&") {
		if name := nameOf(param); param != "" && (keepKey || !namesKey(name)) && !hasParam(base, name) {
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

// escape and unescape stand in for net/url's, which the module does without.

// escape makes text one segment of a path.
func escape(text string) string {
	var out strings.Builder
	for _, c := range []byte(text) {
		if 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || strings.IndexByte("-._~@", c) >= 0 {
			out.WriteByte(c)
		} else {
			out.WriteString("%" + strings.ToUpper(hex.EncodeToString([]byte{c})))
		}
	}
	return out.String()
}

// unescape decodes %XX, and leaves a malformed one as it is.
func unescape(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	out := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		if text[i] == '%' && i+2 < len(text) {
			if c, err := hex.DecodeString(text[i+1 : i+3]); err == nil {
				out, i = append(out, c...), i+2
				continue
			}
		}
		out = append(out, text[i])
	}
	return string(out)
}

// QueryKeys returns the keys that a path presents in its query, as Google's clients may.
func QueryKeys(path string) (keys []string) {
	_, query, _ := strings.Cut(path, "?")
	for param := range strings.SplitSeq(query, "&") {
		if name, key, _ := strings.Cut(param, "="); namesKey(unescape(name)) {
			keys = append(keys, unescape(key))
		}
	}
	return keys
}
