package endpoint

import (
	"slices"
	"strings"

	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/anthropic"
	"github.com/outrigger-dev/outrigger/internal/llm/bedrock"
	"github.com/outrigger-dev/outrigger/internal/llm/chat"
	"github.com/outrigger-dev/outrigger/internal/llm/gemini"
	"github.com/outrigger-dev/outrigger/internal/llm/interactions"
	"github.com/outrigger-dev/outrigger/internal/llm/responses"
)

// Protocols is the registry: every wire format that Outrigger knows. The first is the default, and the first of each
// API serves that API's unknown paths.
var Protocols = []llm.Protocol{chat.Protocol, anthropic.Protocol, gemini.Protocol, responses.Protocol, interactions.Protocol, bedrock.Converse, bedrock.Invoke}

// entry is one path of one protocol.
type entry struct {
	llm.Path
	protocol     llm.Protocol // held to the path's expectation
	parent, call string       // the pattern before and after its model; with no model, call is all of it
}

func (e *entry) has(f llm.Flags) bool { return e.Flags&f != 0 }

// What the registry holds, gathered once.
var (
	entries []entry

	KeyHeaders     []string // carry a client's key in some API
	AccountHeaders []string // name a client's account
	varyHeaders    []string // change the answer
)

func init() {
	for _, p := range Protocols {
		spec := p.Spec()
		for _, path := range spec.Paths {
			model := strings.IndexByte(path.Pattern, '*')
			entries = append(entries, entry{path, llm.Expecting(p, path.Expects), path.Pattern[:max(model, 0)], path.Pattern[model+1:]})
		}
		if spec.KeyHeader != "" {
			KeyHeaders = append(KeyHeaders, spec.KeyHeader)
		}
		AccountHeaders, varyHeaders = append(AccountHeaders, spec.AccountHeaders...), append(varyHeaders, spec.VaryHeaders...)
	}
	findTranslationTargets()
}

// Variant returns the values of the request headers that change the answer.
func Variant(h header.List) string {
	var values strings.Builder
	for _, name := range varyHeaders {
		values.WriteString(h.Get(name) + "\n")
	}
	return values.String()
}

// guessProtocol goes by the clues in a request, and else by where it puts its key.
func guessProtocol(target string, h header.List) llm.Protocol {
	shows := func(clue string) bool { return h.Get(clue) != "" || strings.Contains(target, clue) }
	if i := slices.IndexFunc(Protocols, func(p llm.Protocol) bool { return slices.ContainsFunc(p.Spec().Clues, shows) }); i >= 0 {
		return Protocols[i]
	}
	// Any client may send the default's key header beside its own.
	return Protocols[1+slices.IndexFunc(Protocols[1:], func(p llm.Protocol) bool { return h.Get(p.Spec().KeyHeader) != "" })]
}
