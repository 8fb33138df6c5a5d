package plan

import (
	"slices"
	"strings"
	"unicode"
)

// Client is a named caller of the gateway, such as a team or a service.
type Client struct {
	Name      string
	Key       Secret   `json:",omitempty"` // holds one or more, for SplitKeys
	Principal string   `json:",omitempty"` // a glob on its workload's identity, without spiffe://
	Weight    int      // at least 1
	Low       bool     `json:",omitempty"` // all of its calls have low priority
	Limits    Limits   `json:",omitzero"`  // over all targets
	Models    []string `json:",omitempty"` // globs; none: any
	Account   bool     `json:",omitempty"` // it may reach the account's files, batches and jobs
}

// SplitKeys returns the keys of a secret that lists them, separated by commas or white space.
func SplitKeys(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// Guarded reports whether a caller must prove who it is.
func (p *Plan) Guarded() bool { return p.Access.ClientKeys != "" || len(p.Clients) > 0 }

// HoldsKeys reports whether the gateway has credentials of its own for any provider.
func (p *Plan) HoldsKeys() bool {
	return slices.ContainsFunc(p.Providers, func(p Provider) bool { return p.HoldsKey() })
}

// HasPrincipals reports whether any client is known by its workload's identity.
func (p *Plan) HasPrincipals() bool {
	return slices.ContainsFunc(p.Clients, func(c Client) bool { return c.Principal != "" })
}
