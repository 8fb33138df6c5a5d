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
	cdnChallenge = "(cdn challenge)"
	cdnBlock     = "(cdn block)"
)

// quirk is an error that means something else than its status does.
type quirk struct {
	class class.Class
	about subject
	tell  tell
}

// subject is what an error is about, where its class does not say.
type subject uint8

const (
	general subject = iota
	theRequest
	theKey
	theModel
)

// quirks are tried in order, before the status. A 400 can quote the request, so under that status a class that
// affects other calls is told only by a label or by how the message opens.
var quirks = []quirk{
	// OpenRouter's one 402 that passes.
	{class.RateLimited, general, tell{labels: []string{"openrouter_in_flight_budget"}}},

	// One request's end customer, output cap, schema or tier.
	{class.QuotaExhausted, theRequest, tell{labels: []string{"linked_organization_spend_limit_reached", "linked_organization_billing_unavailable"}}},
	{class.QuotaExhausted, theRequest, tell{statuses: []int{402, 403}, says: []string{
		"*or fewer max_tokens", "*can only afford", "prompt tokens limit exceeded", "this request requires",
	}}},
	{class.QuotaExhausted, theRequest, tell{statuses: []int{429}, says: []string{"*is required for long context", "*are required for long context", "*required for fast mode"}}},
	{class.RateLimited, theRequest, tell{labels: []string{"schema_compilation_rate_limit_exceeded"}}},
	{class.Overloaded, theRequest, tell{labels: []string{"resource_unavailable", "capacity_exceeded"}}},
	{class.Overloaded, theRequest, tell{statuses: []int{429}, says: []string{"resource unavailable"}}},
	{class.Auth, theRequest, tell{statuses: []int{401, 403}, labels: []string{"missing_scope"}, says: []string{"*missing scopes"}}},

	// The gateway's address is refused, whatever its key. A firewall's block page may be set off by one prompt.
	{class.Unavailable, general, tell{labels: []string{
		cdnChallenge, "unsupported_country_region_territory", "ip_not_authorized", "ip_not_allowed", "api_key_ip_address_blocked",
	}, says: []string{"user location is not supported", "access to % models is not allowed from unsupported countries"}}},
	{class.Unavailable, general, tell{statuses: []int{401, 403, 451}, says: []string{
		"country*not supported", "*not available in your region", "*not available in your country", "request not allowed",
		"*check your network settings", "*virtual network/firewall rules", "public access is disabled",
		"*your ip*not authorized", "*ip address*not allowed", "*ip address restriction",
	}}},
	{class.Unavailable, theRequest, tell{labels: []string{cdnBlock}}},

	// No money: OpenAI, Anthropic, Groq and Bedrock by label; Anthropic and Gemini by message.
	{class.QuotaExhausted, general, tell{labels: []string{
		"insufficient_quota", "credit_balance_exhausted", "billing_not_active", "billing_hard_limit_reached",
		"organization_usage_limit_exceeded", "organization_spend_limit_exceeded", "project_spend_limit_exceeded",
		"api_key_spend_limit_exceeded", "enforced_spend_limit_reached", "billing_error", "blocked_api_access",
		"servicequotaexceededexception", "contract_spend_limit_reached", "usage_limit_reached", "usage_not_included",
		"insufficient_balance", "insufficient_credits", "insufficient_user_quota", "exceeded_current_quota_error", "arrearage",
		"budget_exceeded", "billing_disabled", "payment_required", "token_quota_exhausted", "allocationquota.freetieronly",
		"accountoverdueerror",
	}}},
	{class.QuotaExhausted, general, tell{says: []string{
		"your credit balance is too low", "you have reached your specified*api usage limits",
		"your prepayment credits are depleted", "you're out of extra usage", "budget has been exceeded",
		"insufficient balance", "insufficient credits", "you have insufficient credits", "billing hard limit",
	}}},
	{class.QuotaExhausted, general, tell{statuses: []int{401, 403, 412, 429}, says: []string{
		"key limit exceeded", "*insufficient balance", "*insufficient credit", "*insufficient funds", "*balance is insufficient",
		"*balance is too low", "*out of credits", "*used all available credits", "*doesn't have any credits",
		"*spending limit", "*spending cap", "*spend limit", "*budget has been exceeded", "*budget limit exceeded",
		"*reached your*usage limit", "*hit your usage limit", "*usage limit has been reached", "*usage limit reached",
		"*monthly limit exhausted", "*hour quota has been exceeded", "*allocated quota exceeded. it will reset",
		"*plan has expired", "*package has expired", "*requires billing to be enabled", "*used up your daily free allocation",
		"*余额不足", "*额度已用尽",
	}}},
	// A daily allowance: Gemini, Bedrock, OpenRouter. Groq's "tokens per day" refills as it goes, and is none.
	{class.QuotaExhausted, general, tell{statuses: []int{429}, labels: []string{dailyQuota}, says: []string{
		"*limit: 0", "*too many tokens per day", "*free-models-per-day", "*prepayment credits are depleted",
	}}},

	// OpenAI and Groq give this the code of an ordinary 429.
	{class.TooLargeForLimit, general, tell{statuses: []int{429}, says: []string{"*request too large"}}},
	{class.TooLargeForLimit, general, tell{statuses: []int{413}, says: []string{"*request too large for*limit*requested"}}},

	// Google names a wait only for the caller's own limit, whatever the message says.
	{class.RateLimited, general, tell{statuses: []int{429}, labels: []string{retryInfo}}},

	// The provider's capacity and not the caller's limit: Azure, Groq, OpenAI, Anthropic, Bedrock; Mistral, Vertex.
	{class.Overloaded, general, tell{labels: []string{
		"no_capacity", "server_is_overloaded", "overloaded_error", "engine_overloaded_error",
		"modelnotreadyexception", "service_tier_capacity_exceeded", "3505",
	}}},
	{class.Overloaded, general, tell{statuses: []int{429}, says: []string{
		"*service tier capacity exceeded", "resource exhausted", "*currently overloaded",
	}}},

	// llama.cpp sends 500 for whatever its request parser or the model's template refuses, and 501 for an endpoint
	// that is switched off. Some of these quote the request, so they come before the rows that search a message.
	{class.BadRequest, general, tell{statuses: []int{500}, says: []string{
		"image input is not supported", "audio input is not supported", "video input is not supported",
		"multimodal data provided, but", "failed to load image or audio file", "invalid base64 value",
		"failed to parse messages:", "failed to parse tools:", "'messages' is required", "unsupported param:",
		"cannot use both json_schema and grammar", "tool*param requires --jinja flag", "*error: jinja exception:",
	}}},
	{class.BadRequest, general, tell{statuses: []int{501}, labels: []string{"not_supported_error"}}},

	// Together sends this as 403, and some llama.cpp builds as 500.
	{class.ContextLength, general, tell{labels: []string{"context_length_exceeded", "exceed_context_size_error"}}},
	{class.ContextLength, general, tell{statuses: []int{400, 403, 413, 422, 500}, says: []string{
		"*prompt is too long", "*exceed context limit", "*exceeds the maximum number of tokens allowed",
		"*input is too long", "*maximum context length", "*exceeds the available context size",
		"*less than the context length", "*exceeds the context window", "*exceeds the context length",
		"*longer than the maximum model length", "*reduce the length of the messages", "input*is too large to process",
	}}},

	{class.ContentFilter, general, tell{labels: []string{
		"content_filter", "invalid_prompt", "moderation_blocked", "*policy_violation", "responsibleaipolicyviolation", flaggedInput,
		"bio_policy", "cyber_policy", "data_inspection_failed",
	}}},
	{class.ContentFilter, general, tell{statuses: []int{400}, says: []string{"*blocked by content filtering policy"}}},
	{class.ContentFilter, general, tell{statuses: []int{403}, says: []string{"*requires moderation", "*was flagged", "*blocked*guardrail"}}},

	// A bad key or a closed account, under any status.
	{class.Auth, theKey, tell{labels: []string{
		"invalid_api_key", "api_key_invalid", "api_key_expired", "account_deactivated", "access_terminated", "consumer_suspended",
		"organization_restricted", "service_disabled", "api_key_service_blocked", "expiredtokenexception", "unrecognizedclientexception",
	}, says: []string{
		"api key not valid", "api key expired", "incorrect api key", "invalid api key", "this organization has been disabled",
	}}},
	{class.Auth, theKey, tell{statuses: []int{403}, says: []string{
		"*key was reported as leaked", "*key is disabled", "*key is currently blocked", "*key has expired", "*key has been revoked",
		"*token included in the request is expired", "*token included in the request is invalid", "*has been suspended",
		"*account is suspended", "*project has been denied access", "authentication failed",
	}}},

	// A model that exists, but not on this endpoint or for this request.
	{class.NotFound, general, tell{statuses: []int{404}, says: []string{
		"*not a chat model", "*is a chat model", "*only supported in", "*not supported in the", "no endpoints found that",
	}}},
	// A model that does not exist or is retired, under any status.
	{class.NotFound, theModel, tell{labels: []string{
		"model_not_found", "deploymentnotfound", "model_decommissioned", "model_deprecated", "modeldeprecated",
		"model_not_available", "invalid_model", "unknown_model",
	}, says: []string{
		"the provided model identifier is invalid", "model not exist", "invalid model: ", "% is not a valid model id",
		"the model % does not exist", "the model % has been de", "this model version has reached the end of its life",
	}}},
	{class.NotFound, theModel, tell{statuses: []int{404, 410}, says: []string{
		"model: ", "model not found", "model % not found", "*model % does not exist", "*model % was not found", "no endpoints found for",
		"models/% is not found*for generatecontent", "*model*no longer available", "*model*end of life", "*model*retired",
		"*model*deprecated",
	}}},

	{class.RateLimited, general, tell{statuses: []int{400}, labels: []string{"rate_limit_exceeded", "rate_limit_error", "rate_limited"}}},
	{class.ServerError, general, tell{labels: []string{"modelstreamerrorexception"}}},
}

// unnumbered class an error inside a 200 that gives no status. The vaguest labels come last.
var unnumbered = []quirk{
	{class.RateLimited, general, tell{
		labels: []string{
			"too_many_requests", "slow_down", "ramp_limit_exceeded", "dynamic_request_limited", "dynamic_token_limited",
			"resource_exhausted", "throttlingexception", "1300",
		},
		says: []string{"rate limit", "too many requests", "*exceed*rate limit"},
	}},
	{class.Overloaded, general, tell{
		labels: []string{"service_unavailable_error", "unavailable_error", "unavailable", "serviceunavailableexception"},
		says:   []string{"*overloaded", "*over capacity", "over_capacity", "server busy"},
	}},
	{class.Timeout, general, tell{labels: []string{"timeout_error", "timeout", "request_timeout", "deadline_exceeded", "modeltimeoutexception"}}},
	{class.Auth, theKey, tell{labels: []string{"authentication_error", "unauthenticated"}}},
	{class.Auth, general, tell{labels: []string{"permission_error", "permission_denied"}}},
	{class.NotFound, general, tell{labels: []string{"not_found_error", "not_found"}}},
	{class.BadRequest, general, tell{labels: []string{
		"invalid_request_error", "badrequesterror", "request_too_large", "invalid_argument", "failed_precondition",
		"validationexception", "*_image", "*_image_format", "*_image_url", "image_too_large", "image_parse_error",
		"image_too_small", "invalid_image_mode", "image_file_too_large", "unsupported_image_media_type", "empty_image_file",
		"image_file_not_found", "data_residency_mismatch",
	}}},
}

// unknownIDs tell that the provider does not know an id in the request, besides any 404 that is not about a model.
var unknownIDs = tell{
	statuses: []int{400, 403, 404},
	labels:   []string{"previous_response_not_found", "invalid_encrypted_content", "file_not_found", "container_not_found", "thread_not_found"},
	says: []string{
		"* with id*not found", "previous response*not found", "no such file", "file*not found", "files*were not found",
		"container*not found", "vector store*not found", "invalid file*id", "*cachedcontent not found",
		"*permission to access the file", "*model*ft:*does not exist",
	},
}

var missingModel = tell{labels: []string{"model_not_found", "deploymentnotfound"}, says: []string{"*model"}}

// meaning returns the class of the error, and what it is about.
func (r *report) meaning(otherwise class.Class) (class.Class, subject) {
	fits := func(q quirk) bool { return q.tell.fits(r) }
	if i := slices.IndexFunc(quirks, fits); i >= 0 {
		return quirks[i].class, quirks[i].about
	}
	switch r.status {
	case 0:
		if i := slices.IndexFunc(unnumbered, fits); i >= 0 {
			return unnumbered[i].class, unnumbered[i].about
		}
		return otherwise, general
	case 401:
		return class.Auth, theKey
	}
	return classOfStatus(r.status), general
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
