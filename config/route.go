package config

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/outrigger-dev/outrigger/config/plan"
)

var (
	hostGlob  = regexp.MustCompile(`^[a-z0-9_.*?-]+$`)
	modelName = regexp.MustCompile(`^[!-~]+$`) // it goes into headers and metrics
)

// route is one route while it is being read.
type route struct {
	plan.Route
	file *file
}

func (f *file) route() shape {
	r := &route{Route: plan.Route{Policy: f.Plan.Policy}, file: f}
	fields := append([]field{
		{"model", "A glob on the request's model: * is any text, ? one character.", line(&r.Model, maxName)},
		{"host", "A glob on the request's host, without the port.", line(&r.Host, maxName).check(r.checkHost)},
		{"targets", "Where calls go, in order.", list(maxStages, r.step).with(schema{"minItems": 1})},
	}, policyFields(&r.Policy)...)
	return object(fields...).requiring("targets").check(func(v value) {
		if len(r.Stages) == 0 {
			v.at("targets").fail("names no provider; add one, as in targets: [openai]")
		}
		r.Name = f.routeName(&r.Route)
		f.Plan.Routes = append(f.Plan.Routes, r.Route)
	})
}

func (r *route) checkHost(v value) {
	if r.Host = strings.ToLower(r.Host); !hostGlob.MatchString(r.Host) {
		v.fail("%s can match no host; give a name alone, with no scheme, port or path, as in api.openai.com", quote(r.Host))
	}
}

// routeName returns a label made of the route's globs that no earlier route has.
func (f *file) routeName(r *plan.Route) string {
	name := cmp.Or(r.Model, "*")
	if r.Host != "" {
		name += "@" + r.Host
	}
	for slices.ContainsFunc(f.Plan.Routes, func(earlier plan.Route) bool { return earlier.Name == name }) {
		name += fmt.Sprint("#", len(f.Plan.Routes)+1)
	}
	return name
}

// step is one item of targets: a target, a list of equals, or a last resort.
func (r *route) step() shape {
	var stage []plan.Target
	target := func() shape { return r.file.target(&stage) }
	one := target().check(func(v value) {
		if stage[0].Weight != 1 {
			v.at("weight").fail("has no effect outside a list of equals; write targets: [[a, b]] to spread calls over a and b")
		}
	})
	equals := list(maxEquals, target).with(schema{"minItems": 1}).check(func(v value) { r.file.checkEquals(v, stage) })
	var resort plan.Resort
	reply := replyShape(&resort.Reply)

	return shape{schema{"anyOf": []schema{one.schema, equals.schema, reply.schema}}, func(v value) {
		switch {
		case v.node.Kind == yaml.ScalarNode && v.node.Value == "cache":
			r.addResort(v, plan.Resort{Cache: true})
		case v.has("reply"):
			reply.read(v)
			r.addResort(v, resort)
		case v.node.Kind == yaml.SequenceNode:
			equals.read(v)
			r.addStage(v, stage)
		default:
			one.read(v)
			r.addStage(v, stage)
		}
	}}
}

func replyShape(text *string) shape {
	content := scalar(schema{"type": "string", "minLength": 1}, func(v value, trimmed string) {
		if *text = v.node.Value; trimmed == "" || len(*text) > maxText {
			v.fail("must be a text of 1 to %d bytes", maxText)
		}
	})
	return object(field{"reply", "A fixed answer for when every provider has failed.", content}).requiring("reply")
}

func (r *route) addStage(v value, stage []plan.Target) {
	if len(r.Resorts) > 0 && len(r.Stages) > 0 {
		v.fail("comes after a last resort; move cache and reply to the end")
	}
	r.Stages = append(r.Stages, stage)
}

func (r *route) addResort(v value, resort plan.Resort) {
	switch {
	case len(r.Stages) == 0:
		v.fail("cache and reply stand in for providers that failed; put them after at least one provider")
	case slices.Contains(r.Resorts, resort):
		v.fail("is given twice; keep one")
	case len(r.Resorts) > 0 && !r.Resorts[0].Cache && !resort.Cache, len(r.Resorts) > 1:
		v.fail("a route has one cache and one reply at most; remove this one")
	}
	r.Resorts = append(r.Resorts, resort)
}

// target is provider, provider/model or a map. It joins the given stage.
func (f *file) target(stage *[]plan.Target) shape {
	var (
		t    plan.Target
		name string
	)
	short := line(&name, 2*maxName).with(schema{"description": "provider, provider/model or cache."})
	long := object(slices.Concat([]field{
		{"provider", "The name of a provider.", line(&name, 2*maxName)},
		{"model", "The model to ask for. In it, * is the one that the client names, which is also the default.", line(&t.Model, maxName)},
		{"max_tokens", "The default and the ceiling of the output cap.", count(&t.MaxTokens, maxTokens)},
		{"weight", "Its share of the calls in a list of equals. By default 1.", count(&t.Weight, maxWeight)},
		f.priceField(&t.Price),
	}, limitFields(&t.Limits), overrideFields(&t.Overrides))...).requiring("provider")

	return either(short, long).check(func(v value) {
		f.resolveTarget(v, name, &t)
		finishLimits(v, &t.Limits)
		t.Weight = max(t.Weight, 1)
		*stage = append(*stage, t)
	})
}

// resolveTarget finds the provider in name, which may go on with a slash and the model.
func (f *file) resolveTarget(v value, name string, t *plan.Target) {
	name, model, hasModel := strings.Cut(name, "/")
	t.Provider = slices.IndexFunc(f.Plan.Providers, func(p plan.Provider) bool { return p.Name == name })
	switch {
	case name == "":
		v.fail("names no provider; write provider/model, or {provider: NAME, model: MODEL}")
	case t.Provider < 0:
		v.at("provider").fail("no provider is named %s; %s", quote(name), f.providerFix(name))
	case hasModel && (model == "" || t.Model != ""):
		v.fail("must name one model, either after the slash or in model")
	}
	t.Model = cmp.Or(t.Model, model)
	if t.Model != "" && (!modelName.MatchString(t.Model) || strings.Count(t.Model, "*") > 1 || len(t.Model) > maxName) {
		v.at("model").fail("%s is not one model's name; give it in full with no spaces, with at most one * for the client's model", quote(t.Model))
	}
}

func (f *file) providerFix(name string) string {
	names := make([]string, len(f.Plan.Providers))
	for i := range f.Plan.Providers {
		names[i] = f.Plan.Providers[i].Name
	}
	switch {
	case name == "cache":
		return "the cache stands alone at the end of targets"
	case name == "reply":
		return "write {reply: TEXT} at the end of targets"
	case hasURL(plan.Vendor(name)) || len(names) == 0:
		return "add it under providers"
	}
	return suggest(name, names)
}

// checkEquals refuses a list whose members could not share the calls. A client's own key goes to one host at most.
func (f *file) checkEquals(v value, stage []plan.Target) {
	if len(stage) == 0 {
		v.fail("is an empty list of equals; name its members, or remove it")
		return
	}
	keyless, oneHost, labels := "", true, map[string]bool{}
	for _, t := range stage {
		p, first, label := &f.Plan.Providers[t.Provider], &f.Plan.Providers[stage[0].Provider], f.Plan.Label(t)
		if labels[label] {
			v.fail("names %s twice; give it a weight instead", label)
		}
		labels[label] = true
		oneHost = oneHost && p.Host == first.Host
		if !p.HoldsKey() {
			keyless = p.Name
		}
	}
	if keyless != "" && !oneHost {
		v.fail("equals on different hosts each need a key of their own, since the client's goes to one host only; give %s a key_env", keyless)
	}
}
