package translate

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/outrigger-dev/outrigger/config/plan"
)

// defaultMaxTokens is the output cap for Anthropic, which needs one, when neither request nor target has any.
// It leaves room for a tool call that writes a long file.
const defaultMaxTokens = 16_384

// pdfForm is the content part in which a Chat server takes a PDF.
type pdfForm uint8

const (
	pdfAsFile pdfForm = iota
	pdfAsImageURL
	pdfAsDocumentURL
	noPDF
)

// dialect is what one target accepts. Every zero value is the most widely accepted form.
type dialect struct {
	Target
	ids         idRule
	longestName int // of a tool
	ceiling     int // the largest output cap that the model takes; 0 if unknown
	mostTools   int

	completionTokens bool // the cap is max_completion_tokens
	lateSystem       bool // a system message may stand after the first turn
	strictSchemas    bool // a schema that it cannot enforce draws a 400
	openAISchemas    bool // OpenAI's own rules for a strict schema's root, references and formats apply
	effortOffByTools bool // tools need reasoning_effort "none"
	signedCalls      bool // a turn's first tool call needs a thought signature
	reasonedCalls    bool // a turn with tool calls needs reasoning_content
	noUserAfterTool  bool // the assistant must speak between a tool message and the user
	pdf              pdfForm

	noSampling, noStop, noEffort, noUser, noStreamOptions bool // left out of the request
	noImages, noImageLinks, noFormat, noForcedTool        bool // a request that has them is refused
}

// chatDialects holds the known servers of Chat Completions.
var chatDialects = map[plan.Vendor]dialect{
	"openai": {completionTokens: true, lateSystem: true, strictSchemas: true, openAISchemas: true, mostTools: 128},
	// A deployment's name may not tell its model, so the hints that some models refuse stay out until it does.
	"azure":      {completionTokens: true, lateSystem: true, strictSchemas: true, openAISchemas: true, mostTools: 128, noSampling: true, noEffort: true},
	"gemini":     {ceiling: 65_536, signedCalls: true, pdf: pdfAsImageURL, noUser: true},
	"groq":       {completionTokens: true, lateSystem: true, strictSchemas: true, mostTools: 128, ceiling: 8192, pdf: noPDF, noEffort: true},
	"mistral":    {ids: mistralIDs, noUserAfterTool: true, pdf: pdfAsDocumentURL, noEffort: true, noUser: true, noStreamOptions: true},
	"together":   {pdf: noPDF, noEffort: true, noUser: true},
	"openrouter": {lateSystem: true},
	"deepseek":   {mostTools: 128, ceiling: 8192, reasonedCalls: true, pdf: noPDF, noEffort: true, noUser: true, noImages: true, noFormat: true},
	"ollama":     {pdf: noPDF, noEffort: true, noUser: true, noImageLinks: true, noForcedTool: true},
}

func dialectOf(to Target) dialect {
	if to.API == plan.Anthropic {
		own := to.Vendor == "anthropic"
		d := dialect{Target: to, ids: anthropicIDs, longestName: 128, strictSchemas: own, noSampling: own}
		d.fitClaude()
		return d
	}
	d := chatDialects[to.Vendor]
	d.Target, d.ids, d.longestName = to, cmp.Or(d.ids, chatIDs), 64
	if to.Vendor == "openai" || to.Vendor == "azure" || to.Vendor == "" { // the last may be a proxy for them
		d.fitGPT()
	}
	return d
}

// fitGPT adds what the name of an OpenAI model tells.
func (d *dialect) fitGPT() {
	name := strings.TrimPrefix(d.Model, "ft:")
	gpt := versionAfter(name, "gpt-")
	switch {
	case versionAfter(name, "o") > 0:
		d.fitReasoning(100_000)
	case gpt == 0:
	case strings.HasPrefix(name, "gpt-35"): // Azure's spelling of 3.5
		d.fitClassic(4096)
	case gpt >= 500 && strings.Contains(name, "-chat"):
		d.fitReasoning(16_384)
		d.noEffort = true
	case gpt >= 500:
		d.fitReasoning(128_000)
		d.effortOffByTools = gpt >= 504
	case gpt == 401:
		d.fitClassic(32_768)
	case strings.HasPrefix(name, "gpt-4o"):
		d.fitClassic(16_384)
	default:
		d.fitClassic(4096)
	}
}

func (d *dialect) fitReasoning(ceiling int) {
	d.ceiling, d.completionTokens, d.noSampling, d.noStop, d.noEffort = ceiling, true, true, true, false
}

func (d *dialect) fitClassic(ceiling int) {
	d.ceiling, d.noSampling, d.noEffort = ceiling, false, true
}

// fitClaude adds what the name of a Claude model tells.
func (d *dialect) fitClaude() {
	_, name, _ := strings.Cut(d.Model, "claude-")
	family, _, _ := strings.Cut(name, "-")
	version := cmp.Or(versionAfter(name, ""), versionAfter(name, family+"-"))
	if version == 0 {
		return
	}
	d.noSampling = version >= 407
	d.noEffort = version < 406 && (family != "opus" || version != 405)
	d.noForcedTool = family == "opus" && version >= 505 || (family == "fable" || family == "mythos") && version >= 501
	switch {
	case version < 305:
		d.ceiling = 4096
	case version < 307:
		d.ceiling = 8192
	case family == "opus" && version < 405:
		d.ceiling = 32_000
	default:
		d.ceiling = 64_000
	}
}

// versionAfter reads the version that follows prefix, "5.4" or "5-4", as 504. It is 0 if there is none.
func versionAfter(name, prefix string) int {
	rest, ok := strings.CutPrefix(name, prefix)
	major, rest := leadingNumber(rest)
	if !ok || major == 0 {
		return 0
	}
	minor, _ := leadingNumber(strings.TrimLeft(rest, ".-"))
	return major*100 + minor
}

// leadingNumber cuts a number of one or two digits off s. A longer one is a date, and reads as 0.
func leadingNumber(s string) (n int, rest string) {
	rest = strings.TrimLeft(s, "0123456789")
	if digits := s[:len(s)-len(rest)]; len(digits) <= 2 {
		n, _ = strconv.Atoi(digits)
	}
	return n, rest
}

// outputCap returns the cap to send for the one that was asked, or 0 to send none.
func (d *dialect) outputCap(asked int64) int64 {
	limit := cmp.Or(asked, int64(d.MaxTokens))
	if d.API == plan.Anthropic {
		limit = cmp.Or(limit, defaultMaxTokens)
	}
	if ceiling := cmp.Or(d.MaxTokens, d.ceiling); ceiling > 0 {
		return min(limit, int64(ceiling))
	}
	return limit
}

func (d *dialect) takesStop(stop escaped) bool {
	return !d.noStop && (d.API != plan.Anthropic || !stop.blank())
}
