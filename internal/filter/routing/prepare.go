package routing

import (
	"encoding/base64"
	"fmt"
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
	p := preparer{Request: c.request, candidates: c, target: &c.Targets[target], sendsClientKey: c.sendsClientKey(target)}
	p.out = &Outbound{Target: target, Headers: p.forwardedHeaders()}
	p.out.ClientHasKey = p.sendsClientKey && !slices.ContainsFunc(p.credentials.Keys, p.caller.Owns)
	way, _ := c.way(target)
	var err error
	if way.Translated != nil {
		way, err = p.translateAnyWay(way)
	} else {
		err = p.edit(way.Base)
	}
	if err == nil {
		err = p.fitToCloud(way)
	}
	if err != nil {
		return nil, err
	}
	p.dropBetas()
	p.setLength()
	request.Authorize(&p.out.Headers, p.target.Server, way.Base.API, p.key())
	return p.out, nil
}

type preparer struct {
	*Request
	candidates     *Candidates
	target         *Target
	sendsClientKey bool
	out            *Outbound
	translated     translate.Body // if out has an Exchange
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
	if login := p.table.Plan.Proxy; login.User != "" {
		h.Add(header.ProxyLogin, "Basic "+base64.StdEncoding.EncodeToString([]byte(login.User+":"+p.table.Worker.Secrets.Get(login.Password))))
	}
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
	if p.target.Server.Signed {
		return ""
	}
	p.out.Key = header.Text(p.target.Key(), maxKey)
	return p.out.Key
}

// edit fits the request to a target that speaks its format. Usually the body stays as it is.
func (p *preparer) edit(base plan.Base) error {
	c, target, e := p.candidates, p.out.Target, &p.Endpoint
	pathModel := c.Model(target)
	if e.Model != "" {
		pathModel = c.Pinned(target) // with none, the path keeps the client's spelling of it
	}
	keepsQueryKey := p.sendsClientKey && !slices.ContainsFunc(endpoint.QueryKeys(p.Headers.Get(":path")), p.caller.Owns)
	p.out.Protocol = e.Protocol
	p.out.Headers.Set(":path", e.PathOn(base, pathModel, keepsQueryKey))
	if p.Body.expand != nil {
		p.Body.bytes() // the edits need the summary of this reading
	}
	edits := p.edits()
	if len(edits) > 0 || p.Body.expand != nil {
		p.out.Pieces, p.out.Replaces = edits.Apply(p.Body.bytes())
		if p.Body.decoded() {
			p.replaceBody(append(p.out.Pieces, p.Body.bytes()[p.out.Replaces:])...)
		}
	}
	if !p.Summary.Readable() {
		return nil
	}
	return p.rewrite(base, edits)
}

// edits returns the changes that need no second look at the body.
func (p *preparer) edits() (edits request.Edits) {
	c, t, e := p.candidates, p.target, &p.Endpoint
	if pinned := c.Pinned(p.out.Target); pinned != "" {
		edits = p.Summary.SetModel(edits, pinned)
	}
	asksUsage := p.table.Plan.Accounting.AskUsage || t.Limits.TPM > 0 || t.Server.Limits.TPM > 0
	if e.Kind != llm.Generate || (t.MaxTokens == 0 && t.Stage == 0 && (!asksUsage || !p.Streams)) {
		return edits
	}
	dialect, ceiling := c.dialect(p.out.Target, e.API), t.MaxTokens
	if ceiling == 0 && t.Stage > 0 && p.Summary.StatedCap() > dialect.MaxOutput {
		ceiling = dialect.MaxOutput
	}
	if ceiling > 0 {
		edits = p.Summary.CapOutput(edits, e, dialect, ceiling)
	}
	if asksUsage {
		edits, p.out.AskedUsage = p.Summary.AskUsage(edits, e, dialect)
	}
	return edits
}

// translateAnyWay translates the request into the first of the target's formats that can take it, and returns that way.
func (p *preparer) translateAnyWay(preferred endpoint.Way) (endpoint.Way, error) {
	refusal := p.translate(preferred.Base, preferred.Translated)
	if refusal == nil {
		return preferred, nil
	}
	for _, way := range p.Endpoint.OtherWays(p.target.Server, preferred) {
		err := p.translate(way.Base, way.Translated)
		if err == nil {
			return way, nil
		}
		if err.Error() != refusal.Error() {
			refusal = fmt.Errorf("%w (as %s: %w)", refusal, way.Translated.Protocol.Spec().Format, err)
		}
	}
	return preferred, refusal
}

// translate changes nothing if it fails.
func (p *preparer) translate(base plan.Base, to *endpoint.Endpoint) error {
	target, o := translationTarget(p.candidates, p.out.Target, to), p.overrides()
	target.Nonce = p.table.Worker.Rand.Uint64()
	drop := slices.Concat(o[0].Drop, o[1].Drop) // it applies to the fields of both formats
	body, exchange, err := p.Translations.Request(p.plainBody, target, drop...)
	if err != nil {
		return err
	}
	p.out.Protocol, p.out.Exchange, p.out.AskedUsage = target.To, exchange, false
	p.out.Headers.Set(":path", to.PathOn(base, target.Model, false))
	translate.Headers(&p.out.Headers, base.API)
	if p.Endpoint.Enveloped() {
		p.out.Headers.Delete("accept") // it may ask for frames
	}
	p.translated = translate.Body{Rest: p.overridden(body.Rest), Turns: body.Turns}
	p.replaceBody(p.translated.Pieces()...)
	return nil
}

// plainBody returns the body out of a cloud's envelope, whose headers would mean nothing in another format.
func (p *preparer) plainBody() []byte {
	if p.Endpoint.Enveloped() {
		return p.Endpoint.Unwrap(new(header.List), p.Body.bytes(), p.Model)
	}
	return p.Body.bytes()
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

func translationTarget(c *Candidates, target int, to *endpoint.Endpoint) translate.Target {
	from := &c.request.Endpoint
	return translate.Target{
		From: c.request.replyProtocol(), To: to.Protocol, Streams: from.Streams,
		Model: c.Model(target), MaxTokens: c.Targets[target].MaxTokens, Dialect: c.dialect(target, to.API),
	}
}
