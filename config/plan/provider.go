package plan

import (
	"slices"

	"github.com/outrigger-dev/outrigger/internal/core/class"
)

// API is a family of wire formats. It says nothing of URLs or keys: Layout and Auth do.
type API string

// The APIs.
const (
	OpenAI    API = "openai"
	Anthropic API = "anthropic"
	Gemini    API = "gemini"
)

// Format names one of the ways to hold a conversation in an API that has several, of which a server may lack some.
type Format string

// The formats of OpenAI's API.
const (
	Chat      Format = "chat"
	Responses Format = "responses"
)

// Formats lists them all.
var Formats = []Format{Chat, Responses}

// Overrides are the user's changes to what a provider or a target is sent.
type Overrides struct {
	Drop      []string    `json:",omitempty"` // top-level fields
	Set       [][2]string `json:",omitempty"` // top-level fields, and their values as JSON
	DropBetas []string    `json:",omitempty"` // globs of beta flags
}

// Vendor is a name in the vendors' data file, or empty for a server that Outrigger does not recognise.
type Vendor string

// Provider is one account on one server.
type Provider struct {
	Name       string
	Vendor     Vendor      `json:",omitempty"`
	Models     []string    `json:",omitempty"` // globs of its vendor's own models; none for a host of others' models
	Cluster    string      // Envoy's name for the server
	Host       string      // the Host header: with the port, unless that is the scheme's own
	Bases      []Base      // the APIs that it speaks, its own first
	Key        Secret      `json:",omitempty"` // empty: it takes the client's key, or none
	Signed     bool        `json:",omitempty"` // its cluster signs each attempt, so the filter sets no key
	AuthHeader string      `json:",omitempty"` // the user's auth_header, in lower case; a client's key moves there too
	Headers    [][2]string `json:",omitempty"` // set on every attempt; names in lower case
	Limits     Limits      `json:",omitzero"`  // over all of its models
	Speaks     []Format    `json:",omitempty"` // none: all
	Overrides  Overrides   `json:",omitzero"`
	Price      *Price      `json:",omitempty"` // nil: the list price
	Counting   Counting    `json:",omitzero"`
	Errors     []ErrorRule `json:",omitempty"` // its vendor's own, tried before the general ones
}

// HoldsKey reports whether the gateway has credentials of its own for the provider.
func (p *Provider) HoldsKey() bool { return p.Key != "" || p.Signed }

// For returns the provider with only the APIs in which it holds a conversation with the model.
func (p *Provider) For(model string) *Provider {
	lacks := func(b Base) bool { return MatchAny(b.Except, model) || (b.Models != nil && !MatchAny(b.Models, model)) }
	if model == "" || !slices.ContainsFunc(p.Bases, lacks) {
		return p
	}
	narrowed := *p
	narrowed.Bases = slices.DeleteFunc(slices.Clone(p.Bases), lacks)
	return &narrowed
}

// Base returns where the provider serves the given API, if it does.
func (p *Provider) Base(api API) (Base, bool) {
	for _, base := range p.Bases {
		if base.API == api {
			return base, true
		}
	}
	return Base{}, false
}

// Base is how a provider serves one API: the wire format, the URL shape and the authentication.
type Base struct {
	API       API
	Layout    Layout `json:",omitempty"`
	Path      string `json:",omitempty"` // the path of the base URL, with no slash at the end
	Query     string `json:",omitempty"` // the query of the base URL, such as an api-version
	Version   string `json:",omitempty"` // under Versioned, for a client that gives none
	Publisher string `json:",omitempty"` // under Publisher, unless Path names one
	Auth      Auth   `json:",omitzero"`

	// These are for clouds, where the model decides the API.
	Models      []string `json:",omitempty"` // globs of the models that answer here; none: all
	Except      []string `json:",omitempty"` // globs of those that do not
	ModelPrefix string   `json:",omitempty"` // goes before a model that names no maker
	Invoke      bool     `json:",omitempty"` // Bedrock's own paths are served beside it
}

// Layout is how an endpoint's path is put under a base.
type Layout string

// The layouts.
const (
	Flat        Layout = ""            // BASE/chat/completions: the base includes any version
	Versioned   Layout = "versioned"   // BASE/v1/messages
	Deployments Layout = "deployments" // /openai/deployments/MODEL/chat/completions, given an api-version; else Flat
	Publisher   Layout = "publisher"   // BASE/publishers/NAME/models/MODEL:call; a path with no model is Versioned
)

// Auth says where a key goes.
type Auth struct {
	Header string
	Prefix string `json:",omitempty"` // such as "Bearer "
}

// Counting is how a provider counts tokens against its limit. The zero value counts the most.
type Counting struct {
	OutputCap      CapRule `json:",omitempty" yaml:"output_cap"`
	CacheReadsFree bool    `json:",omitempty" yaml:"cache_reads_free"`
	FailuresCount  bool    `json:",omitempty" yaml:"failures_count"`
}

// CapRule says what a request's output cap adds to the tokens that it reserves.
type CapRule string

// The rules.
const (
	CapAdded    CapRule = ""
	CapIfLarger CapRule = "if_larger" // it stands in for the input, if it is larger
	CapIgnored  CapRule = "ignored"
)

// ErrorRule gives a class to the errors that have one of its codes or messages, under one of its statuses.
type ErrorRule struct {
	Class    class.Class
	About    Subject  `json:",omitempty"`
	Statuses []int    `json:",omitempty"` // none: any. An error inside a 200 that shows no status passes.
	Codes    []string `json:",omitempty"` // globs in lower case, for any code, type or reason
	Says     []string `json:",omitempty"` // how the message opens, in lower case; * is any text and % is one word
}

// Subject is what an error is about, where its class does not say.
type Subject string

// The subjects.
const (
	AboutRequest Subject = "request"
	AboutKey     Subject = "key"
	AboutModel   Subject = "model"
)
