package routing

import (
	"slices"
	"strings"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/request"
	"github.com/outrigger-dev/outrigger/internal/llm/translate"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

// rewrite makes the changes within one format that need the body taken apart: fitting a fallback to its vendor and
// model, leaving out another issuer's reasoning, and the user's overrides. A request that needs none is not parsed.
func (p *preparer) rewrite(base plan.Base, edits request.Edits) error {
	c, target, e := p.candidates, p.out.Target, &p.Endpoint
	var from, to plan.Dialect
	fitter, fits := e.Protocol.(llm.Fitter)
	if fits = fits && e.Translatable && p.target.Stage > 0; fits {
		from, to = p.table.Plan.Rules.Dialect(c.Targets[0].Server.Vendor, e.API, p.Model), c.dialect(target, e.API)
		known := to != plan.Dialect{} // what is not known of a server is no reason to change anything
		from, to = from.Untranslated(), to.Untranslated()
		fits = known && from != to
	}
	seals := sealDropper{table: p.table, provider: store.FingerprintOf(p.target.Server.Name)}
	seals.protocol, _ = e.Protocol.(llm.Sealer)
	justRefused := slices.Contains(c.refused, target)
	dropsSeals := seals.protocol != nil && (justRefused || seals.hasRefused())
	if !fits && !dropsSeals && !p.hasOverrides() {
		return nil
	}

	body := p.Body.bytes()
	var turns []byte
	otherRules := c.Targets[0].Server.Vendor != p.target.Server.Vendor || from.Need.ReasoningContent != to.Need.ReasoningContent
	if changesTurns := dropsSeals || (fits && otherRules); !changesTurns {
		edits, turns = p.Summary.SetTurnsAside(edits, body)
	}
	pieces, replaced := edits.Apply(body)
	object := llm.ParseObject(llm.Parse(llm.Join(append(pieces, body[replaced:])...)))
	if dropsSeals {
		if err := seals.drop(object, justRefused); err != nil {
			return err
		}
	}
	if fits && fitter.Fit(object, &from, &to) && p.translate(base, e) == nil {
		return nil
	}
	if p.override(object); object.Changed {
		p.replaceBody(translate.Body{Rest: object.Bytes(), Turns: turns}.Pieces()...)
	}
	return nil
}

func (p *preparer) overrides() [2]*plan.Overrides {
	return [...]*plan.Overrides{&p.target.Server.Overrides, &p.target.Overrides}
}

func (p *preparer) hasOverrides() bool {
	o := p.overrides()
	return len(o[0].Drop)+len(o[0].Set)+len(o[1].Drop)+len(o[1].Set) > 0
}

// override applies drop and set to what is about to be sent. The values of set are meant for a model's answers.
func (p *preparer) override(object *llm.Object) {
	for _, o := range p.overrides() {
		if object.Delete(o.Drop...); p.Endpoint.Kind == llm.Generate {
			for _, member := range o.Set {
				object.Set(member[0], member[1])
			}
		}
	}
}

// overridden is override for a body that has been translated.
func (p *preparer) overridden(body []byte) []byte {
	if !p.hasOverrides() {
		return body
	}
	object := llm.ParseObject(llm.Parse(body))
	if p.override(object); !object.Changed {
		return body
	}
	return object.Bytes()
}

// dropBetas leaves out the beta flags that the target rejects or that go with a login that it is not sent, and their
// header if none is left.
func (p *preparer) dropBetas() {
	o, h := p.overrides(), &p.out.Headers
	name, login := p.out.Protocol.Spec().BetaHeader, p.out.Protocol.Spec().LoginBeta
	dropsLogin := login != "" && !p.sendsClientKey && p.out.Target > 0 // the first target gets what the client sent
	if len(o[0].DropBetas)+len(o[1].DropBetas) == 0 && !dropsLogin {
		return
	}
	var kept []string
	dropped := false
	for _, field := range *h {
		if field[0] != name {
			continue
		}
		for flag := range strings.SplitSeq(field[1], ",") {
			switch flag = strings.TrimSpace(flag); {
			case plan.MatchAny(o[0].DropBetas, flag), plan.MatchAny(o[1].DropBetas, flag), dropsLogin && plan.Match(login, flag):
				dropped = true
			case flag != "":
				kept = append(kept, flag)
			}
		}
	}
	if !dropped {
		return
	}
	if h.Delete(name); len(kept) > 0 {
		h.Add(name, strings.Join(kept, ","))
	}
}
