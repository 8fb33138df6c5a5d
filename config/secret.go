package config

import (
	"regexp"
	"slices"
	"strings"
)

const useKeyEnv = "keys are never in the file; put it in an environment variable and name that in key_env"

var (
	keyPrefix    = regexp.MustCompile(`(^|[^A-Za-z0-9_-])(sk-|gsk_|hf_|xai-|tgp_|AIza|eyJ|(?i:bearer|basic) )\S{4}`)
	longRun      = regexp.MustCompile(`[A-Za-z0-9]{20,}`)
	secretName   = regexp.MustCompile(`(?i)(key|token|secret|password|auth|authorization|signature|sig)$`)
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

// credentialNames are the headers and query parameters that hold nothing but credentials.
var credentialNames = []string{
	"authorization", "proxy-authorization", "cookie", "x-api-key", "api-key", "x-goog-api-key",
	"key", "api_key", "apikey", "access_token",
}

// looksLikeKey reports whether text starts as providers' keys do, or has a long run that reads as random.
func looksLikeKey(text string) bool {
	return keyPrefix.MatchString(text) || slices.ContainsFunc(longRun.FindAllString(text, -1), func(run string) bool {
		mixedCase := run != strings.ToLower(run) && run != strings.ToUpper(run)
		return mixedCase || strings.ContainsAny(run, "0123456789")
	})
}

// isCredential reports whether a header or query parameter carries a key. A random value alone is not enough:
// the ids of organisations and projects read the same.
func isCredential(name, content string) bool {
	return slices.Contains(credentialNames, strings.ToLower(name)) || keyPrefix.MatchString(content) ||
		secretName.MatchString(name) && looksLikeKey(content)
}

// variable is the name of an environment variable that holds a key, or a list of them.
func (f *file) variable(name *string, list bool) shape {
	return scalar(schema{"type": "string", "pattern": variableName.String()}, func(v value, text string) {
		*name = text // even a bad name tells the later checks that one was meant
		bare := strings.Trim(text, "${}")
		switch {
		case looksLikeKey(text):
			v.fail("this looks like a key, and keys are never in the file; give the name of the variable that holds it")
		case bare != text && variableName.MatchString(bare):
			v.fail("give the variable's name alone: %s", bare)
		case !variableName.MatchString(text) || len(text) > maxName:
			v.fail("must be the name of an environment variable, such as MY_API_KEY, and never the key itself")
		default:
			f.variables = append(f.variables, mention{name: text, at: v.place(), list: list})
		}
	})
}
