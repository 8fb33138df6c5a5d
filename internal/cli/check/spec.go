package check

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/endpoint"
	"github.com/outrigger-dev/outrigger/internal/llm/translate"
)

// probeSpec is all that decides a probe's call.
type probeSpec struct {
	provider       int
	base           plan.Base
	model          string // empty: none is known, so it lists them
	maxTokens      int
	sent           sample             // by a client of the route
	translated     *endpoint.Endpoint // where that goes, if it must be translated
	unreachable    bool
	takesClientKey bool
}

// targetProbe is a probeSpec on behalf of one target of one route.
type targetProbe struct {
	probeSpec
	route, label string
}

func probesOf(p *plan.Plan, models []string) []targetProbe {
	var probes []targetProbe
	for i := range p.Routes {
		route := &p.Routes[i]
		for stage, targets := range route.Stages {
			for _, target := range targets {
				model := modelFor(route, models)
				first, provider := firstProvider(p, route), &p.Providers[target.Provider]
				sent, w, reachable := way(servingFor(first, route.Stages[0][0], model), servingFor(provider, target, model))
				e := probeSpec{
					provider: target.Provider, base: w.Base, sent: sent, model: target.ModelFor(model), maxTokens: target.MaxTokens,
					translated: w.Translated, unreachable: !reachable,
					takesClientKey: (stage == 0 || provider == first) && takesClientKey(p, provider),
				}
				if w.Translated == nil || w.Base.API == first.Bases[0].API {
					e.model = cmp.Or(e.model, model)
				}
				probes = append(probes, targetProbe{e, route.Name, p.Label(target)})
			}
		}
	}
	for i := range p.Providers {
		if provider := &p.Providers[i]; !slices.ContainsFunc(probes, func(v targetProbe) bool { return v.provider == i }) {
			probes = append(probes, targetProbe{probeSpec{provider: i, base: provider.Bases[0], takesClientKey: takesClientKey(p, provider)}, "", provider.Name})
		}
	}
	return probes
}

func takesClientKey(p *plan.Plan, provider *plan.Provider) bool {
	return !provider.HoldsKey() && (!p.Guarded() || p.HasPrincipals())
}

// modelFor returns a model that a client of the route could name, if one is known.
func modelFor(route *plan.Route, models []string) string {
	if route.Model != "" && !strings.ContainsAny(route.Model, "*?") {
		return route.Model
	}
	for _, model := range models {
		if plan.Match(cmp.Or(route.Model, "*"), model) {
			return model
		}
	}
	return ""
}

// call is a request that is ready but for its key.
type call struct {
	asked        string
	method, path string
	headers      header.List
	body         []byte
	format       llm.Protocol
	rules        []plan.ErrorRule
	answerAt     string
	exchange     *translate.Exchange // set if it is translated
}

// sample is a request as a client would send it, and the JSON path at which its reply has the answer.
// MODEL stands for the model.
type sample struct{ asked, method, path, body, answerAt string }

const hello = `"messages":[{"role":"user","content":"Say OK."}]`

var (
	chats = map[plan.API]sample{
		plan.OpenAI:    {"chat", http.MethodPost, "/v1/chat/completions", `{"model":MODEL,"max_tokens":16,` + hello + `}`, "choices.0.message"},
		plan.Anthropic: {"chat", http.MethodPost, "/v1/messages", `{"model":MODEL,"max_tokens":16,` + hello + `}`, "content.#"},
		plan.Gemini: {
			"chat", http.MethodPost, "/v1beta/models/any:generateContent",
			`{"contents":[{"role":"user","parts":[{"text":"Say OK."}]}],"generationConfig":{"maxOutputTokens":16}}`, "candidates.0",
		},
	}
	embeddings = map[plan.API]sample{
		plan.OpenAI: {"embedding", http.MethodPost, "/v1/embeddings", `{"model":MODEL,"input":"OK"}`, "data.0.embedding"},
		plan.Gemini: {"embedding", http.MethodPost, "/v1beta/models/any:embedContent", `{"content":{"parts":[{"text":"OK"}]}}`, "embedding.values"},
	}
	modelLists = map[plan.API]sample{
		plan.OpenAI:    {"model list", http.MethodGet, "/v1/models", "", "data"},
		plan.Anthropic: {"model list", http.MethodGet, "/v1/models", "", "data"},
		plan.Gemini:    {"model list", http.MethodGet, "/v1beta/models", "", "models"},
	}
	response = sample{"response", http.MethodPost, "/v1/responses", `{"model":MODEL,"max_output_tokens":16,"store":false,"input":"Say OK."}`, "output.#"}
)

func (e probeSpec) sample(dialect plan.Dialect) sample {
	if e.model == "" {
		return modelLists[e.base.API]
	}
	if s, served := embeddings[e.base.API]; served && strings.Contains(e.model, "embed") {
		return s
	}
	s := cmp.Or(e.sent, chats[e.base.API])
	if dialect.Need.MaxCompletionTokens {
		s.body = strings.Replace(s.body, "max_tokens", "max_completion_tokens", 1)
	}
	return s
}

func (e probeSpec) compose(p *plan.Plan) (call, error) {
	switch {
	case e.unreachable:
		return call{}, fmt.Errorf("the route's calls cannot be translated to the %s API", e.base.API)
	case e.translated != nil && e.model == "":
		return call{}, errors.New("it speaks another API and names no model")
	}
	dialect := p.Rules.Dialect(p.Providers[e.provider].Vendor, e.base.API, e.model)
	s := e.sample(dialect)
	c := call{asked: s.asked, method: s.method, body: s.bodyFor(e.model), answerAt: s.answerAt, rules: p.Providers[e.provider].Errors}
	translate.Headers(&c.headers, e.base.API) // they suit a call that is not translated just as well
	at := endpoint.Locate(s.method, s.path, c.headers)
	if e.translated != nil {
		var err error
		to := translate.Target{From: endpoint.Locate(e.sent.method, e.sent.path, nil).Protocol, To: e.translated.Protocol, Model: e.model, MaxTokens: e.maxTokens, Dialect: dialect}
		if c.body, c.exchange, err = translate.Request(e.sent.bodyFor(e.model), to); err != nil {
			return call{}, err
		}
		c.asked, at, c.answerAt = "translated chat", *e.translated, e.sent.answerAt
	}
	c.headers.Set(":path", at.PathOn(e.base, e.model, false))
	if body := at.Address(e.base, &c.headers, func() []byte { return c.body }, e.model, false, true); body != nil {
		c.body = body
	}
	c.path, c.format = c.headers.Get(":path"), at.Protocol
	c.headers.Delete(":path")
	return c, nil
}

func (s sample) bodyFor(model string) []byte {
	return []byte(strings.Replace(s.body, "MODEL", llm.Quote(model), 1))
}
