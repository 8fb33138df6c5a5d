package request

import (
	"bytes"
	"slices"
	"strings"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/llm/endpoint"
)

// Credentials are the ways in which a request says who sends it.
type Credentials struct {
	Keys    []string // what it presents as a key, without "Bearer"
	Account string   // the organisation, project or workspace that it names
	Signed  bool     // with AWS credentials, whose access key id stands as its key
	custom  []string
}

// ReadCredentials finds a request's credentials. Custom lists the configuration's auth_header names.
func ReadCredentials(h header.List, path string, custom []string) Credentials {
	c := Credentials{custom: custom}
	for _, field := range h {
		name, value := field[0], field[1]
		if id, signed := strings.CutPrefix(value, "AWS4-HMAC-SHA256 Credential="); signed && name == "authorization" {
			id, _, _ = strings.Cut(id, "/")
			c.Keys, c.Signed = append(c.Keys, id), true
		} else if c.holdsKey(name) {
			c.Keys = append(c.Keys, bare(value))
		} else if namesAccount(name) {
			c.Account += value + "\n"
		}
	}
	c.Keys = append(c.Keys, endpoint.QueryKeys(path)...)
	return c
}

// Carries reports whether a header holds any of the credentials, or is one that may.
func (c *Credentials) Carries(name, value string) bool {
	if c.holdsKey(name) || namesAccount(name) || name == "cookie" || name == "proxy-authorization" ||
		strings.HasPrefix(name, "x-amz-") {
		return true
	}
	const shortestKey = 12 // anything shorter is a placeholder, and may be part of an innocent value
	return !strings.HasPrefix(name, ":") && slices.ContainsFunc(c.Keys, func(key string) bool {
		return len(key) >= shortestKey && len(value) >= len(key) && strings.Contains(value, key)
	})
}

func (c *Credentials) holdsKey(name string) bool {
	return name == "api-key" || slices.Contains(endpoint.KeyHeaders, name) || slices.Contains(c.custom, name)
}

func namesAccount(name string) bool { return slices.Contains(endpoint.AccountHeaders, name) }

const bearer = "Bearer "

func bare(value string) string {
	if len(value) >= len(bearer) && strings.EqualFold(value[:len(bearer)], bearer) {
		return strings.TrimSpace(value[len(bearer):])
	}
	return value
}

// Authorize sets the provider's own headers, and the key, if there is one, where it takes the key for that API.
func Authorize(h *header.List, p *plan.Provider, api plan.API, key string) {
	for _, field := range p.Headers {
		h.Set(field[0], field[1])
	}
	if base, _ := p.Base(api); key != "" {
		h.Set(base.Auth.Header, base.Auth.Prefix+key)
	}
}

// WithoutSessionToken takes out the token that AWS quotes, among the signed headers, when it refuses a signature.
func WithoutSessionToken(text []byte) []byte {
	const label = "x-amz-security-token:"
	before, token, found := bytes.Cut(text, []byte(label))
	if !found {
		return text
	}
	end := bytes.IndexAny(token, "\\\n\"")
	if end < 0 {
		end = len(token)
	}
	return slices.Concat(before, []byte(label+"***"), token[end:])
}
