package endpoint

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/bedrock"
)

// Vertex and Bedrock's InvokeModel serve Messages in an envelope: the model is in the path, and the version in the body.

const (
	versionHeader, versionKey = "anthropic-version", "anthropic_version"
	betaHeader, betaKey       = "anthropic-beta", "anthropic_beta"
	// The clouds have their own names for the first version. Later ones are called the same everywhere.
	firstVersion, firstOnVertex = "2023-06-01", "vertex-2023-10-16"
	// countingModel stands in a Vertex path for the count of tokens, whose body keeps the model.
	countingModel = "count-tokens"
)

// Enveloped reports whether the request is Messages on a cloud's own path.
func (e *Endpoint) Enveloped() bool { return e.Cloud != "" && e.API == plan.Anthropic }

// Home returns the vendor whose own path this is, if it is a cloud's.
func (e *Endpoint) Home() plan.Vendor {
	if e.Cloud == "" && strings.HasPrefix(e.path[min(len(e.version), len(e.path)):], "/projects/") && strings.Contains(e.path, "/locations/") {
		return llm.Vertex
	}
	return e.Cloud
}

// Guarded reports whether the request's headers ask its cloud for a check that only one account and region can make.
func (e *Endpoint) Guarded(h header.List) bool {
	return e.Cloud != "" && h.Get("x-amzn-bedrock-guardrailidentifier") != ""
}

// WriteError writes a problem so that the SDKs which call this endpoint can read it.
func (e *Endpoint) WriteError(p llm.Problem) (int, []byte) {
	status, body := e.Protocol.Error(p)
	if e.Cloud == llm.Bedrock {
		body = bedrock.WithError(body, status, p.Message)
	}
	return status, body
}

// Unwrap returns an enveloped request as plain Messages. What the envelope said goes into the headers.
func (e *Endpoint) Unwrap(h *header.List, body []byte, model string) []byte {
	request := llm.ParseObject(llm.Parse(body))
	version := request.Get(versionKey).Str
	if version == "" || version[0] > '9' {
		version = firstVersion
	}
	h.Set(versionHeader, header.Text(version, 64))
	llm.Each(request.Get(betaKey), func(flag gjson.Result) { h.Add(betaHeader, header.Text(flag.Str, 256)) })
	h.Delete("accept") // it may ask for frames
	request.Delete(versionKey, betaKey)
	request.Set("model", llm.Quote(model))
	if e.Streams {
		request.Set("stream", "true")
	}
	return request.Bytes()
}

// Address sets the :path of a request in this endpoint's format for a base, where a cloud needs more than PathOn. If
// the body must change too, it reads it and returns the new one. Plain says that the body has left its envelope.
func (e *Endpoint) Address(base plan.Base, h *header.List, body func() []byte, model string, streams, plain bool) []byte {
	enveloped, converses := e.Enveloped() && !plain, e.Kind == llm.Generate || e.Kind == llm.CountTokens
	switch {
	case !converses || model == "":
		return nil
	case base.ModelPrefix != "" && !strings.Contains(model, "/"):
		request := llm.ParseObject(llm.Parse(body()))
		request.Set("model", llm.Quote(base.ModelPrefix+model))
		return request.Bytes()
	case e.API != plan.Anthropic:
		return nil
	case enveloped && e.Cloud == llm.Bedrock && base.Invoke:
		h.Set(":path", withQuery(strings.TrimSuffix(base.Path, "/anthropic")+"/model/"+url.PathEscape(model)+e.call, base.Query))
		return nil
	case base.Layout == plan.Publisher:
		h.Set(":path", e.onVertex(base, model, streams))
		switch {
		case enveloped && e.Cloud == llm.Vertex:
			return nil
		case enveloped:
			unwrapped := e.Unwrap(h, body(), model)
			return e.wrapForVertex(*h, unwrapped)
		}
		return e.wrapForVertex(*h, body())
	case !e.Enveloped():
		return nil
	}
	path := "/v1/messages"
	if e.Kind == llm.CountTokens {
		path += "/count_tokens"
	}
	if h.Set(":path", Locate("POST", path, nil).PathOn(base, "", false)); plain {
		return nil
	}
	return e.Unwrap(h, body(), model)
}

func (e *Endpoint) onVertex(base plan.Base, model string, streams bool) string {
	call := ":rawPredict"
	if e.Kind == llm.CountTokens {
		model = countingModel
	} else if streams {
		call = ":streamRawPredict"
	}
	return withQuery(publisherPath(base)+"/models/"+url.PathEscape(model)+call, base.Query)
}

func (e *Endpoint) wrapForVertex(h header.List, body []byte) []byte {
	request, version := llm.ParseObject(llm.Parse(body)), cmp.Or(h.Get(versionHeader), firstVersion)
	if version == firstVersion {
		version = firstOnVertex
	}
	if request.Set(versionKey, llm.Quote(version)); e.Kind != llm.CountTokens {
		request.Delete("model")
	}
	return request.Bytes()
}

func publisherPath(base plan.Base) string {
	if strings.Contains(base.Path, "/publishers/") {
		return base.Path
	}
	return base.Path + "/publishers/" + base.Publisher
}

func withQuery(path, query string) string {
	if query == "" {
		return path
	}
	return path + "?" + query
}
