package routing

import (
	"slices"
	"strconv"
	"strings"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/endpoint"
	"github.com/outrigger-dev/outrigger/internal/llm/request"
	"github.com/outrigger-dev/outrigger/internal/llm/translate"
)

// maxKey is more than a provider takes in a header.
const maxKey = 32 << 10

// Outbound is a request as one target gets it.
type Outbound struct {
	Target  int
	Headers header.List
	// Pieces take the place of the first Replaces bytes of the body. Envoy cannot edit the middle of a buffer.
	Pieces   [][]byte
	Replaces int

	Protocol     llm.Protocol        // in which the reply comes
	Exchange     *translate.Exchange // nil unless the request is translated
	AskedUsage   bool                // the stream will report usage that the client did not ask for
	Key          string              // the gateway's, as it was when the request was prepared
	ClientHasKey bool                // the client could as well call the target itself
}

// Prepare fits the attached request to a target. An error is the reason to pass the target over. The pieces are valid
// until the callback returns.
func Prepare(c *Candidates, target int) (*Outbound, error) {
	p := preparer{Request: c.request, target: &c.Targets[target], sendsClientKey: c.sendsClientKey(target)}
	p.out = &Outbound{Target: target, Headers: p.forwardedHeaders()}
	p.out.ClientHasKey = p.sendsClientKey && !slices.ContainsFunc(p.credentials.Keys, p.caller.Owns)
	base, native := p.target.Server.Base(p.Endpoint.API)
	if native {
		p.edit(base, c.Pinned(target), c.Model(target))
	} else {
		base, _ = translatedBase(p.target.Server)
		if err := p.translate(base, translationTarget(c, target)); err != nil {
			return nil, err
		}
	}
	p.setLength()
	request.Authorize(&p.out.Headers, p.target.Server, base.API, p.key())
	return p.out, nil
}

type preparer struct {
	*Request
	target         *Target
	sendsClientKey bool
	out            *Outbound
}

// forwardedHeaders returns the client's headers less what the target must not see, addressed to the target.
func (p *preparer) forwardedHeaders() header.List {
	server := p.target.Server
	h := make(header.List, 0, len(p.Headers)+len(server.Headers)+6)
	for _, field := range p.Headers {
		switch name, value := field[0], field[1]; {
		case name == ":authority":
			h.Add(name, server.Host)
		case header.IsInternal(name), name == "accept-encoding", name == "x-forwarded-client-cert":
		case p.credentials.Carries(name, value) && (!p.sendsClientKey || p.holdsGatewayKey(value)):
		default:
			h = append(h, field)
		}
	}
	h.Add("accept-encoding", "identity") // a compressed reply cannot be read
	h.Add(header.Cluster, server.Cluster)
	return h
}

func (p *preparer) holdsGatewayKey(text string) bool {
	return slices.ContainsFunc(p.credentials.Keys, func(key string) bool { return p.caller.Owns(key) && strings.Contains(text, key) })
}

// key returns the key to set: the provider's own, or the client's where the provider wants it in another header.
func (p *preparer) key() string {
	if name := p.target.Server.AuthHeader; name != "" && p.Headers.Get(name) == "" && p.sendsClientKey {
		if i := slices.IndexFunc(p.credentials.Keys, func(key string) bool { return !p.caller.Owns(key) }); i >= 0 {
			return p.credentials.Keys[i]
		}
	}
	p.out.Key = header.Text(p.target.Key(), maxKey)
	return p.out.Key
}

// edit fits the request to a target of the client's own API. Usually the body stays as it is.
func (p *preparer) edit(base plan.Base, pinned, model string) {
	t, e := p.target, &p.Endpoint
	dialect := func(model string) plan.Dialect { return p.table.Plan.Rules.Dialect(t.Server.Vendor, e.API, model) }
	pathModel := model
	if e.Model != "" {
		pathModel = pinned // with none, the path keeps the client's spelling of it
	}
	keepsQueryKey := p.sendsClientKey && !slices.ContainsFunc(endpoint.QueryKeys(p.Headers.Get(":path")), p.caller.Owns)
	p.out.Protocol = e.Protocol
	p.out.Headers.Set(":path", e.PathOn(base, pathModel, keepsQueryKey))

	var edits request.Edits
	if pinned != "" {
		edits = p.Summary.SetModel(edits, pinned)
	}
	if t.MaxTokens > 0 && e.Kind == llm.Generate {
		edits = p.Summary.CapOutput(edits, e, dialect(model), t.MaxTokens)
	}
	if p.table.Plan.Accounting.AskUsage || t.Limits.TPM > 0 || t.Server.Limits.TPM > 0 {
		edits, p.out.AskedUsage = p.Summary.AskUsage(edits, e, dialect(model))
	}
	if len(edits) > 0 {
		p.out.Pieces, p.out.Replaces = edits.Apply(p.Body.bytes())
		if p.Body.encoding != "" {
			p.replaceBody(append(p.out.Pieces, p.Body.bytes()[p.out.Replaces:])...)
		}
	}
}

func (p *preparer) translate(base plan.Base, to translate.Target) error {
	body, exchange, err := translate.Request(p.Body.bytes(), to)
	if err != nil {
		return err
	}
	p.out.Protocol, p.out.Exchange = to.To, exchange
	p.out.Headers.Set(":path", endpoint.ForTranslation(base.API).PathOn(base, to.Model, false))
	translate.Headers(&p.out.Headers, base.API)
	p.replaceBody(body)
	return nil
}

func (p *preparer) replaceBody(pieces ...[]byte) {
	p.out.Pieces, p.out.Replaces = pieces, p.Body.buffer.Len()
	p.out.Headers.Delete("content-encoding")
}

// setLength corrects content-length after an edit. An upload that declares none is still arriving, and gets none.
func (p *preparer) setLength() {
	if len(p.out.Pieces) == 0 {
		return
	}
	declared, _ := strconv.Atoi(p.Headers.Get("content-length"))
	size := max(declared, p.Body.buffer.Len()) - p.out.Replaces
	for _, piece := range p.out.Pieces {
		size += len(piece)
	}
	if declared > 0 || !p.Body.Upload {
		p.out.Headers.Set("content-length", strconv.Itoa(size))
	}
}

// translatedBase returns where a provider takes translated requests.
func translatedBase(p *plan.Provider) (plan.Base, bool) {
	for _, protocol := range endpoint.Protocols {
		_, encodes := protocol.(llm.TargetCodec)
		if base, found := p.Base(protocol.Spec().API); found && encodes {
			return base, true
		}
	}
	return plan.Base{}, false
}

func translationTarget(c *Candidates, target int) translate.Target {
	t, model := &c.Targets[target], c.Model(target)
	base, _ := translatedBase(t.Server)
	return translate.Target{
		From: c.request.Endpoint.Protocol, To: endpoint.ForTranslation(base.API).Protocol,
		Model: model, MaxTokens: t.MaxTokens, Dialect: c.request.table.Plan.Rules.Dialect(t.Server.Vendor, base.API, model),
	}
}
