package endpoint

import (
	"slices"
	"strings"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/anthropic"
	"github.com/outrigger-dev/outrigger/internal/llm/chat"
	"github.com/outrigger-dev/outrigger/internal/llm/gemini"
	"github.com/outrigger-dev/outrigger/internal/llm/interactions"
	"github.com/outrigger-dev/outrigger/internal/llm/responses"
)

// row is a POST that creates nothing, and so may be repeated.
type row struct {
	path   string // below the base and its version; for Google and Bedrock, what follows the model
	api    plan.API
	format llm.Format
	kind   Kind
	flags  flags
}

type flags uint8

const (
	conversation flags = 1 << iota
	prose
	streams
	shared   // another API has the same path
	deployed // Azure's classic API serves it under a deployment
)

func (r *row) has(f flags) bool { return r.flags&f != 0 }

var (
	looseOpenAI    = llm.Loose(chat.Format)
	looseAnthropic = llm.Loose(anthropic.Format)
	looseGemini    = llm.Loose(gemini.Format)

	opaqueOpenAI    = llm.Opaque(chat.Format)
	opaqueAnthropic = llm.Opaque(anthropic.Format)
	opaqueGemini    = llm.Opaque(gemini.Format)
)

var catalog = []row{
	{"/chat/completions", plan.OpenAI, chat.Format, Generate, conversation | prose | deployed},
	{"/messages", plan.Anthropic, anthropic.Format, Generate, conversation | prose},
	{"/responses", plan.OpenAI, responses.Format, Generate, prose},
	{"/embeddings", plan.OpenAI, llm.Data(chat.Format), Embed, deployed},
	{"/completions", plan.OpenAI, chat.Format, Generate, deployed},
	{"/fim/completions", plan.OpenAI, chat.Format, Generate, 0},
	{"/agents/completions", plan.OpenAI, chat.Format, Generate, 0},
	{"/interactions", plan.Gemini, interactions.Format, Generate, 0},
	{"/messages/count_tokens", plan.Anthropic, llm.Data(anthropic.Format), Count, 0},
	{"/responses/input_tokens", plan.OpenAI, llm.Data(responses.Format), Count, 0},
	{"/tokenize", plan.OpenAI, llm.Data(chat.Format), Count, 0},
	{"/responses/compact", plan.OpenAI, llm.Data(responses.Format), Compute, 0},
	{"/complete", plan.Anthropic, looseAnthropic, Compute, 0},
	{"/moderations", plan.OpenAI, looseOpenAI, Compute, 0},
	{"/chat/moderations", plan.OpenAI, looseOpenAI, Compute, 0},
	{"/classifications", plan.OpenAI, looseOpenAI, Compute, 0},
	{"/chat/classifications", plan.OpenAI, looseOpenAI, Compute, 0},
	{"/ocr", plan.OpenAI, looseOpenAI, Compute, 0},
	{"/decisions", plan.Gemini, looseGemini, Compute, shared},
	{"/decisions", plan.OpenAI, looseOpenAI, Compute, 0},
	{"/rerank", plan.OpenAI, looseOpenAI, Compute, 0},
	{"/images/generations", plan.OpenAI, looseOpenAI, Compute, deployed},
	{"/images/edits", plan.OpenAI, looseOpenAI, Compute, deployed},
	{"/images/variations", plan.OpenAI, looseOpenAI, Compute, 0},
	{"/audio/speech", plan.OpenAI, looseOpenAI, Compute, deployed},
	// The transcript of silence is an empty 200.
	{"/audio/transcriptions", plan.OpenAI, opaqueOpenAI, Compute, deployed},
	{"/audio/translations", plan.OpenAI, opaqueOpenAI, Compute, deployed},

	// Ollama's own API.
	{"/api/chat", plan.OpenAI, looseOpenAI, Compute, 0},
	{"/api/generate", plan.OpenAI, looseOpenAI, Compute, 0},
	{"/api/show", plan.OpenAI, looseOpenAI, Compute, 0},
	{"/api/embed", plan.OpenAI, looseOpenAI, Embed, 0},
	{"/api/embeddings", plan.OpenAI, looseOpenAI, Embed, 0},
}

// modelCalls follow a model in the path. The vaguer ones may be embeddings, and so stay with their model.
var modelCalls = []row{
	{":generateContent", plan.Gemini, gemini.Format, Generate, prose},
	{":streamGenerateContent", plan.Gemini, gemini.Format, Generate, prose | streams},
	{":embedContent", plan.Gemini, llm.Data(gemini.Format), Embed, 0},
	{":batchEmbedContents", plan.Gemini, llm.Data(gemini.Format), Embed, 0},
	{":predict", plan.Gemini, llm.Data(gemini.Format), Embed, 0},
	{":countTokens", plan.Gemini, llm.Data(gemini.Format), Count, 0},
	{":computeTokens", plan.Gemini, llm.Data(gemini.Format), Count, 0},
	{":rawPredict", plan.Gemini, looseGemini, Compute, 0},
	{":streamRawPredict", plan.Gemini, looseGemini, Compute, streams},

	// Bedrock.
	{"/converse", plan.OpenAI, looseOpenAI, Compute, 0},
	{"/converse-stream", plan.OpenAI, looseOpenAI, Compute, streams},
	{"/invoke", plan.OpenAI, looseOpenAI, Embed, 0},
	{"/invoke-with-response-stream", plan.OpenAI, looseOpenAI, Compute, streams},
}

// find returns the row of the address, and narrows the address to what the row shows to be its own part.
// A path that merely ends like a known one is unknown, unless what comes before is surely a base.
func (a *address) find(guess plan.API, bases []string) *row {
	for i := range catalog {
		r := &catalog[i]
		before, ok := strings.CutSuffix(a.path, r.path)
		if !ok || r.has(shared) && r.api != guess {
			continue
		}
		if a.rest == r.path || strings.HasSuffix(before, "/v1") || strings.HasSuffix(before, "/endpoints/openapi") || slices.Contains(bases, before) {
			if a.rest != r.path {
				_, a.version = trimVersion(before)
			}
			a.rest, a.deployed = r.path, r.has(deployed)
			return r
		}
	}
	return a.findModelCall()
}

func (a *address) findModelCall() *row {
	for i := range modelCalls {
		r := &modelCalls[i]
		named, ok := strings.CutSuffix(a.rest, r.path)
		if !ok {
			continue
		}
		name := strings.LastIndexByte(named, '/') + 1
		if parent := named[:name]; name < len(named) && (parent == "/model/" || r.api == plan.Gemini && strings.HasSuffix(parent, "/models/")) {
			a.rest, a.model, a.call = parent, named[name:], r.path
			return r
		}
		for _, kind := range [...]string{"/tunedModels/", "/endpoints/"} {
			if r.api == plan.Gemini && strings.HasSuffix(named[:name], kind) {
				a.owned = named[name-len(kind)+1:]
				return r
			}
		}
	}
	return nil
}

func opaqueFormat(api plan.API) llm.Format {
	switch api {
	case plan.Anthropic:
		return opaqueAnthropic
	case plan.Gemini:
		return opaqueGemini
	default:
		return opaqueOpenAI
	}
}
