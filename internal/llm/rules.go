package llm

import (
	"cmp"
	"slices"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
)

// Codes that readErrorBody gives to what providers say by structure alone.
const (
	dailyQuota   = "(daily quota)"
	retryInfo    = "(retry info)"
	flaggedInput = "(flagged input)"
	cdnChallenge = "(cdn challenge)"
	cdnBlock     = "(cdn block)"
)

// generalRules class the errors that mean something else than their status does. They hold for every server, since
// any may be a relay that passes on another's errors. The first that matches applies. A 400 can quote the request,
// so under that status a class that affects other calls is told only by a code or by how the message opens.
var generalRules = []plan.ErrorRule{
	// The one 402 that passes: too much is in flight for the balance.
	{Class: class.RateLimited, Codes: []string{"openrouter_in_flight_budget"}},

	// One request's end customer, output cap, schema or tier.
	{Class: class.QuotaExhausted, About: plan.AboutRequest, Codes: []string{"linked_organization_spend_limit_reached", "linked_organization_billing_unavailable"}},
	{Class: class.QuotaExhausted, About: plan.AboutRequest, Statuses: []int{402, 403}, Says: []string{
		"*or fewer max_tokens", "*can only afford", "prompt tokens limit exceeded", "this request requires",
	}},
	{Class: class.QuotaExhausted, About: plan.AboutRequest, Statuses: []int{429}, Says: []string{"*is required for long context", "*are required for long context", "*required for fast mode"}},
	{Class: class.RateLimited, About: plan.AboutRequest, Codes: []string{"schema_compilation_rate_limit_exceeded"}},
	{Class: class.Overloaded, About: plan.AboutRequest, Codes: []string{"resource_unavailable", "capacity_exceeded"}},
	{Class: class.Overloaded, About: plan.AboutRequest, Statuses: []int{429}, Says: []string{"resource unavailable"}},
	{Class: class.Auth, About: plan.AboutRequest, Statuses: []int{401, 403}, Codes: []string{"missing_scope"}, Says: []string{"*missing scopes"}},

	// The gateway's address is refused, whatever its key. A firewall's block page may be set off by one prompt.
	{Class: class.Unavailable, Codes: []string{
		cdnChallenge, "unsupported_country_region_territory", "ip_not_authorized", "ip_not_allowed", "api_key_ip_address_blocked",
	}, Says: []string{"user location is not supported", "access to % models is not allowed from unsupported countries"}},
	{Class: class.Unavailable, Statuses: []int{401, 403, 451}, Says: []string{
		"country*not supported", "*not available in your region", "*not available in your country", "request not allowed",
		"*check your network settings", "*virtual network/firewall rules", "public access is disabled",
		"*your ip*not authorized", "*ip address*not allowed", "*ip address restriction",
	}},
	{Class: class.Unavailable, About: plan.AboutRequest, Codes: []string{cdnBlock}},

	// Money or a plan is spent.
	{Class: class.QuotaExhausted, Codes: []string{
		"insufficient_quota", "credit_balance_exhausted", "billing_not_active", "billing_hard_limit_reached",
		"organization_usage_limit_exceeded", "organization_spend_limit_exceeded", "project_spend_limit_exceeded",
		"api_key_spend_limit_exceeded", "enforced_spend_limit_reached", "billing_error", "blocked_api_access",
		"servicequotaexceededexception", "contract_spend_limit_reached", "usage_limit_reached", "usage_not_included",
		"insufficient_balance", "insufficient_credits", "insufficient_user_quota", "exceeded_current_quota_error", "arrearage",
		"budget_exceeded", "billing_disabled", "payment_required", "token_quota_exhausted", "allocationquota.freetieronly",
		"accountoverdueerror",
	}},
	{Class: class.QuotaExhausted, Says: []string{
		"your credit balance is too low", "you have reached your specified*api usage limits",
		"your prepayment credits are depleted", "you're out of extra usage", "budget has been exceeded",
		"insufficient balance", "insufficient credits", "you have insufficient credits", "billing hard limit",
	}},
	{Class: class.QuotaExhausted, Statuses: []int{401, 403, 412, 429}, Says: []string{
		"key limit exceeded", "*insufficient balance", "*insufficient credit", "*insufficient funds", "*balance is insufficient",
		"*balance is too low", "*out of credits", "*used all available credits", "*doesn't have any credits",
		"*spending limit", "*spending cap", "*spend limit", "*budget has been exceeded", "*budget limit exceeded",
		"*reached your*usage limit", "*hit your usage limit", "*usage limit has been reached", "*usage limit reached",
		"*monthly limit exhausted", "*hour quota has been exceeded", "*allocated quota exceeded. it will reset",
		"*plan has expired", "*package has expired", "*requires billing to be enabled", "*used up your daily free allocation",
		"*not enough credits", "*no credits remaining", "*credits exhausted", "*trial key*calls / month", "*余额不足", "*额度已用尽",
	}},
	// A daily allowance. A limit on "tokens per day (TPD)" refills as it goes, and is none.
	{Class: class.QuotaExhausted, Statuses: []int{429}, Codes: []string{dailyQuota}, Says: []string{
		"*limit: 0", "*too many tokens per day", "*free-models-per-day", "*prepayment credits are depleted",
	}},

	// One request exceeds the whole token allowance. It has the code of an ordinary 429.
	{Class: class.TooLargeForLimit, Statuses: []int{429}, Says: []string{"*request too large"}},
	{Class: class.TooLargeForLimit, Statuses: []int{413}, Says: []string{"*request too large for*limit*requested"}},

	// RetryInfo comes only with the caller's own limit, whatever the message says.
	{Class: class.RateLimited, Statuses: []int{429}, Codes: []string{retryInfo}},

	// The provider's capacity and not the caller's limit.
	{Class: class.Overloaded, Codes: []string{
		"no_capacity", "server_is_overloaded", "overloaded_error", "engine_overloaded_error",
		"modelnotreadyexception", "service_tier_capacity_exceeded",
	}},
	{Class: class.Overloaded, Statuses: []int{429}, Says: []string{
		"*service tier capacity exceeded", "resource exhausted", "*currently overloaded",
	}},

	// Some local servers send 500 for whatever their request parser or the model's template refuses, and 501 for an endpoint
	// that is switched off. Some of these quote the request, so they come before the rows that search a message.
	{Class: class.BadRequest, Statuses: []int{500}, Says: []string{
		"image input is not supported", "audio input is not supported", "video input is not supported",
		"multimodal data provided, but", "failed to load image or audio file", "invalid base64 value",
		"failed to parse messages:", "failed to parse tools:", "'messages' is required", "unsupported param:",
		"cannot use both json_schema and grammar", "tool*param requires --jinja flag", "*error: jinja exception:",
	}},
	{Class: class.BadRequest, Statuses: []int{501}, Codes: []string{"not_supported_error"}},

	// A context overflow, which some servers send as 403 or 500.
	{Class: class.ContextLength, Codes: []string{"context_length_exceeded", "exceed_context_size_error"}},
	{Class: class.ContextLength, Statuses: []int{400, 403, 413, 422, 500}, Says: []string{
		"*prompt is too long", "*exceed context limit", "*exceeds the maximum number of tokens allowed",
		"*input is too long", "*maximum context length", "*exceeds the available context size",
		"*less than the context length", "*exceeds the context window", "*exceeds the context length",
		"*longer than the maximum model length", "*reduce the length of the messages", "input*is too large to process",
	}},

	{Class: class.ContentFilter, Codes: []string{
		"content_filter", "invalid_prompt", "moderation_blocked", "*policy_violation", "responsibleaipolicyviolation", flaggedInput,
		"bio_policy", "cyber_policy", "data_inspection_failed",
	}},
	{Class: class.ContentFilter, Statuses: []int{400}, Says: []string{"*blocked by content filtering policy"}},
	{Class: class.ContentFilter, Statuses: []int{403}, Says: []string{"*requires moderation", "*was flagged", "*blocked*guardrail"}},

	// A bad key or a closed account, under any status.
	{Class: class.Auth, About: plan.AboutKey, Codes: []string{
		"invalid_api_key", "api_key_invalid", "api_key_expired", "account_deactivated", "access_terminated", "consumer_suspended",
		"organization_restricted", "service_disabled", "api_key_service_blocked", "expiredtokenexception", "unrecognizedclientexception",
	}, Says: []string{
		"api key not valid", "api key expired", "incorrect api key", "invalid api key", "this organization has been disabled",
	}},
	{Class: class.Auth, About: plan.AboutKey, Statuses: []int{403}, Says: []string{
		"*key was reported as leaked", "*key is disabled", "*key is currently blocked", "*key has expired", "*key has been revoked",
		"*token included in the request is expired", "*token included in the request is invalid", "*has been suspended",
		"*account is suspended", "*project has been denied access", "authentication failed",
	}},

	// A model that exists, but not on this endpoint or for this request.
	{Class: class.NotFound, Statuses: []int{404}, Says: []string{
		"*not a chat model", "*is a chat model", "*only supported in", "*not supported in the", "no endpoints found that",
	}},
	// A model that does not exist or is retired, under any status.
	{Class: class.NotFound, About: plan.AboutModel, Codes: []string{
		"model_not_found", "deploymentnotfound", "model_decommissioned", "model_deprecated", "modeldeprecated",
		"model_not_available", "invalid_model", "unknown_model",
	}, Says: []string{
		"the provided model identifier is invalid", "model not exist", "invalid model: ", "% is not a valid model id",
		"the model % does not exist", "the model % has been de", "this model version has reached the end of its life",
	}},
	{Class: class.NotFound, About: plan.AboutModel, Statuses: []int{404, 410}, Says: []string{
		"model: ", "model not found", "model % not found", "*model % does not exist", "*model % was not found", "no endpoints found for",
		"models/% is not found*for generatecontent", "*model*no longer available", "*model*end of life", "*model*retired",
		"*model*deprecated",
	}},

	{Class: class.RateLimited, Statuses: []int{400}, Codes: []string{"rate_limit_exceeded", "rate_limit_error", "rate_limited"}},
	{Class: class.ServerError, Codes: []string{"modelstreamerrorexception"}},
}

// statuslessRules class an error inside a 200 that gives no status. The vaguest codes come last.
var statuslessRules = []plan.ErrorRule{
	{Class: class.RateLimited,
		Codes: []string{
			"too_many_requests", "slow_down", "ramp_limit_exceeded", "dynamic_request_limited", "dynamic_token_limited",
			"resource_exhausted", "throttlingexception",
		},
		Says: []string{"rate limit", "too many requests", "*exceed*rate limit"},
	},
	{Class: class.Overloaded,
		Codes: []string{"service_unavailable_error", "unavailable_error", "unavailable", "serviceunavailableexception"},
		Says:  []string{"*overloaded", "*over capacity", "over_capacity", "server busy"},
	},
	{Class: class.Timeout, Codes: []string{"timeout_error", "timeout", "request_timeout", "deadline_exceeded", "modeltimeoutexception"}},
	{Class: class.Auth, About: plan.AboutKey, Codes: []string{"authentication_error", "unauthenticated"}},
	{Class: class.Auth, Codes: []string{"permission_error", "permission_denied"}},
	{Class: class.NotFound, Codes: []string{"not_found_error", "not_found"}},
	{Class: class.BadRequest, Codes: []string{
		"invalid_request_error", "badrequesterror", "request_too_large", "invalid_argument", "failed_precondition",
		"validationexception", "*_image", "*_image_format", "*_image_url", "image_too_large", "image_parse_error",
		"image_too_small", "invalid_image_mode", "image_file_too_large", "unsupported_image_media_type", "empty_image_file",
		"image_file_not_found", "data_residency_mismatch",
	}},
}

// unknownIDs matches errors which say that the provider does not know an id in the request, besides any 404 that is not about a model.
var unknownIDs = plan.ErrorRule{
	Statuses: []int{400, 403, 404},
	Codes:    []string{"previous_response_not_found", "file_not_found", "container_not_found", "thread_not_found"},
	Says: []string{
		"* with id*not found", "previous response*not found", "no such file", "file*not found", "files*were not found",
		"container*not found", "vector store*not found", "invalid file*id", "*cachedcontent not found",
		"*permission to access the file", "*model*ft:*does not exist",
	},
}

// foreignSeals matches errors about reasoning that another account or server issued, or about a text of a translated reply.
var foreignSeals = plan.ErrorRule{
	Statuses: []int{400, 404, 422},
	Codes:    []string{"invalid_encrypted_content", "thinking_signature_invalid"},
	Says: []string{
		"*invalid `signature` in `thinking`", "*invalid signature in thinking", "*invalid `data` in `redacted_thinking`", "*thinking.signature",
		"*encrypted content*could not be", "item with id 'rs_*not found", "item with id 'msg_outrigger*not found",
		"*corrupted thought signature", "*invalid thought signature", "*thought signature is not valid",
	},
}

var missingModel = plan.ErrorRule{Codes: []string{"model_not_found", "deploymentnotfound"}, Says: []string{"*model"}}

// rule returns the rule that classes the error. The fallback is for one that has no status and matches none.
func (e *errorBody) rule(vendorRules []plan.ErrorRule, fallback class.Class) plan.ErrorRule {
	for _, rules := range [...][]plan.ErrorRule{vendorRules, generalRules} {
		if i := slices.IndexFunc(rules, e.matches); i >= 0 {
			return rules[i]
		}
	}
	if e.status == 401 {
		return plan.ErrorRule{Class: class.Auth, About: plan.AboutKey}
	}
	if e.status != 0 {
		return plan.ErrorRule{Class: classOfStatus(e.status)}
	}
	if i := slices.IndexFunc(statuslessRules, e.matches); i >= 0 {
		return statuslessRules[i]
	}
	return plan.ErrorRule{Class: fallback}
}

func (e *errorBody) unknownID(c class.Class) bool {
	return !c.Transient() && e.matches(unknownIDs) || c == class.NotFound && e.message != "" && !e.matches(missingModel)
}

// statusClasses lists the statuses that differ from the rest of their hundred. A 409 is a lock timeout, which the
// official SDKs retry too; 498 is a full flex tier; 522 and 524 are a CDN's timeouts.
var statusClasses = map[int]class.Class{
	401: class.Auth, 403: class.Auth, 407: class.Auth, 402: class.QuotaExhausted, 404: class.NotFound,
	408: class.Timeout, 504: class.Timeout, 522: class.Timeout, 524: class.Timeout, 409: class.ServerError,
	429: class.RateLimited, 498: class.Overloaded, 503: class.Overloaded, 529: class.Overloaded,
}

func classOfStatus(status int) class.Class {
	if status >= 500 {
		return cmp.Or(statusClasses[status], class.ServerError)
	}
	return cmp.Or(statusClasses[status], class.BadRequest)
}
