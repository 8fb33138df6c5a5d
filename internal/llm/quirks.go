package llm

import (
	"slices"
	"strings"

	"github.com/outrigger-dev/outrigger/internal/core/class"
)

// Labels that readReport gives to what providers say by structure alone.
const (
	dailyQuota   = "(daily quota)"
	retryInfo    = "(retry info)"
	flaggedInput = "(flagged input)"
)

// quirk is an error that means something else than its status does.
type quirk struct {
	class class.Class
	tell  tell
}

// quirks are tried in order, before the status. A 400 can quote the request, so under that status a class that
// affects other calls is told only by a label or by how the message opens.
var quirks = []quirk{
	// OpenRouter's one 402 that passes.
	{class.RateLimited, tell{labels: []string{"openrouter_in_flight_budget"}}},

	// No money: OpenAI, Anthropic, Groq and Bedrock by label; Anthropic and Gemini by message.
	{class.QuotaExhausted, tell{labels: []string{
		"insufficient_quota", "credit_balance_exhausted", "billing_not_active", "billing_hard_limit_reached",
		"organization_usage_limit_exceeded", "organization_spend_limit_exceeded", "project_spend_limit_exceeded",
		"api_key_spend_limit_exceeded", "enforced_spend_limit_reached", "billing_error", "blocked_api_access",
		"servicequotaexceededexception",
	}}},
	{class.QuotaExhausted, tell{says: []string{
		"your credit balance is too low", "you have reached your specified*api usage limits",
		"your prepayment credits are depleted",
	}}},
	// A daily allowance: Gemini, Bedrock, OpenRouter. Groq's "tokens per day" refills as it goes, and is none.
	{class.QuotaExhausted, tell{statuses: []int{429}, labels: []string{dailyQuota}, says: []string{
		"*limit: 0", "*too many tokens per day", "*free-models-per-day", "*prepayment credits are depleted",
	}}},

	// OpenAI and Groq give this the code of an ordinary 429.
	{class.TooLargeForLimit, tell{statuses: []int{429}, says: []string{"*request too large"}}},
	{class.TooLargeForLimit, tell{statuses: []int{413}, says: []string{"*request too large for*limit*requested"}}},

	// Google names a wait only for the caller's own limit, whatever the message says.
	{class.RateLimited, tell{statuses: []int{429}, labels: []string{retryInfo}}},

	// The provider's capacity and not the caller's limit: Azure, Groq, OpenAI, Anthropic, Bedrock; Mistral, Vertex.
	{class.Overloaded, tell{labels: []string{
		"no_capacity", "capacity_exceeded", "server_is_overloaded", "resource_unavailable", "overloaded_error",
		"modelnotreadyexception", "service_tier_capacity_exceeded", "3505",
	}}},
	{class.Overloaded, tell{statuses: []int{429}, says: []string{
		"*service tier capacity exceeded", "resource exhausted", "resource unavailable", "*currently overloaded",
	}}},

	// llama.cpp sends 500 for whatever its request parser or the model's template refuses, and 501 for an endpoint
	// that is switched off. Some of these quote the request, so they come before the rows that search a message.
	{class.BadRequest, tell{statuses: []int{500}, says: []string{
		"image input is not supported", "audio input is not supported", "video input is not supported",
		"multimodal data provided, but", "failed to load image or audio file", "invalid base64 value",
		"failed to parse messages:", "failed to parse tools:", "'messages' is required", "unsupported param:",
		"cannot use both json_schema and grammar", "tool*param requires --jinja flag", "*error: jinja exception:",
	}}},
	{class.BadRequest, tell{statuses: []int{501}, labels: []string{"not_supported_error"}}},

	// Together sends this as 403, and some llama.cpp builds as 500.
	{class.ContextLength, tell{labels: []string{"context_length_exceeded", "exceed_context_size_error"}}},
	{class.ContextLength, tell{statuses: []int{400, 403, 413, 422, 500}, says: []string{
		"*prompt is too long", "*exceed context limit", "*exceeds the maximum number of tokens allowed",
		"*input is too long", "*maximum context length", "*exceeds the available context size",
		"*less than the context length", "*exceeds the context window", "*exceeds the context length",
		"*longer than the maximum model length", "*reduce the length of the messages", "input*is too large to process",
	}}},

	{class.ContentFilter, tell{labels: []string{
		"content_filter", "invalid_prompt", "moderation_blocked", "*policy_violation", "responsibleaipolicyviolation", flaggedInput,
	}}},
	{class.ContentFilter, tell{statuses: []int{400}, says: []string{"*blocked by content filtering policy"}}},
	{class.ContentFilter, tell{statuses: []int{403}, says: []string{"*requires moderation", "*was flagged", "*blocked*guardrail"}}},

	// Under a 400: Gemini's bad key, and a missing model on Responses and Bedrock.
	{class.Auth, tell{labels: []string{"api_key_invalid"}, says: []string{"api key not valid", "api key expired"}}},
	{class.NotFound, tell{labels: []string{"model_not_found"}, says: []string{"the provided model identifier is invalid"}}},

	{class.RateLimited, tell{statuses: []int{400}, labels: []string{"rate_limit_exceeded", "rate_limit_error", "rate_limited"}}},
	{class.ServerError, tell{labels: []string{"modelstreamerrorexception"}}},
}

// unnumbered class an error inside a 200 that gives no status. The vaguest labels come last.
var unnumbered = []quirk{
	{class.RateLimited, tell{
		labels: []string{
			"too_many_requests", "slow_down", "ramp_limit_exceeded", "dynamic_request_limited", "dynamic_token_limited",
			"resource_exhausted", "throttlingexception", "1300",
		},
		says: []string{"rate limit", "too many requests", "*exceed*rate limit"},
	}},
	{class.Overloaded, tell{
		labels: []string{"service_unavailable_error", "unavailable_error", "unavailable", "serviceunavailableexception"},
		says:   []string{"*overloaded", "*over capacity", "over_capacity", "server busy"},
	}},
	{class.Timeout, tell{labels: []string{"timeout_error", "timeout", "request_timeout", "deadline_exceeded", "modeltimeoutexception"}}},
	{class.Auth, tell{labels: []string{"authentication_error", "permission_error", "invalid_api_key", "unauthenticated", "permission_denied"}}},
	{class.NotFound, tell{labels: []string{"not_found_error", "not_found", "deploymentnotfound"}}},
	{class.BadRequest, tell{labels: []string{
		"invalid_request_error", "badrequesterror", "request_too_large", "invalid_argument", "failed_precondition",
		"validationexception", "*_image", "*_image_format", "*_image_url", "image_too_large", "image_parse_error",
	}}},
}

// unknownIDs tell that the provider does not know an id in the request, besides any 404 that is not about a model.
var unknownIDs = tell{
	statuses: []int{400, 403, 404},
	labels:   []string{"previous_response_not_found", "invalid_encrypted_content", "file_not_found", "container_not_found"},
	says: []string{
		"* with id*not found", "previous response*not found", "no such file", "file*not found", "files*were not found",
		"container*not found", "vector store*not found", "invalid file*id", "*cachedcontent not found",
		"*permission to access the file", "*model*ft:*does not exist",
	},
}

var missingModel = tell{labels: []string{"model_not_found", "deploymentnotfound"}, says: []string{"*model"}}

func (r *report) class(otherwise class.Class) class.Class {
	fits := func(q quirk) bool { return q.tell.fits(r) }
	if i := slices.IndexFunc(quirks, fits); i >= 0 {
		return quirks[i].class
	}
	if r.status != 0 {
		return classOfStatus(r.status)
	}
	if i := slices.IndexFunc(unnumbered, fits); i >= 0 {
		return unnumbered[i].class
	}
	return otherwise
}

func (r *report) unknownID(c class.Class) bool {
	return !c.Transient() && unknownIDs.fits(r) || c == class.NotFound && r.message != "" && !missingModel.fits(r)
}

// TrimBillingHeader takes the inside of a JSON string of instructions, and removes the line that Claude Code opens
// them with. That line is a header for Anthropic, and has a nonce that differs on every request.
func TrimBillingHeader(escaped string) string {
	if !strings.HasPrefix(escaped, "x-anthropic-billing-header:") {
		return escaped
	}
	_, rest, _ := strings.Cut(escaped, `\n`)
	return rest
}

func classOfStatus(status int) class.Class {
	switch status {
	case 401, 403, 407:
		return class.Auth
	case 402:
		return class.QuotaExhausted
	case 404:
		return class.NotFound
	case 408, 504, 522, 524: // the last two are Cloudflare's
		return class.Timeout
	case 409: // a lock timeout, which the official SDKs retry too
		return class.ServerError
	case 429:
		return class.RateLimited
	case 498, 503, 529: // 498 is Groq's flex tier
		return class.Overloaded
	}
	if status >= 500 {
		return class.ServerError
	}
	return class.BadRequest
}
