package fake

import "github.com/outrigger-dev/outrigger/internal/core/class"

// Fail refuses as the vendor of the request's format does for that class, misleading status and all.
// It names no wait: see Throttle. Connection is a Reset.
func Fail(c class.Class) Step {
	if c == class.Connection {
		return Reset
	}
	return Func(func(x *Exchange) { x.refuse(x.format.vendor.failure(c)) })
}

// Status answers with any status and message, in the error format of the request's vendor.
func Status(status int, message string) Step {
	return Func(func(x *Exchange) {
		c, known := statusClasses[status]
		if !known && status >= 500 {
			c = class.ServerError
		} else if !known {
			c = class.BadRequest
		}
		f := x.format.vendor.failure(c)
		f.status, f.message = status, message
		x.refuse(f)
	})
}

var statusClasses = map[int]class.Class{
	401: class.Auth, 403: class.Auth, 404: class.NotFound, 429: class.RateLimited,
	503: class.Overloaded, 504: class.Timeout, 529: class.Overloaded,
}

// failure is one error of one vendor.
type failure struct {
	status     int
	kind, code string
	message    string
}

func (x *Exchange) refuse(f failure) { x.Send(f.status, jsonType, marshal(x.format.vendor.wrap(f))) }

// vendor is a way of writing errors.
type vendor struct {
	wrap     func(failure) object
	failures map[class.Class]failure
}

// failure returns the vendor's error of a class, or a plain server error where it has none.
func (v *vendor) failure(c class.Class) failure {
	if f, ok := v.failures[c]; ok {
		return f
	}
	return v.failures[class.ServerError]
}

func (v *vendor) body(c class.Class) object { return v.wrap(v.failure(c)) }

const overTheLimit = "Request too large for this model on tokens per min (TPM): Limit 30000, Requested 41250."

var openAI = vendor{
	wrap: func(f failure) object {
		detail := object{"message": f.message, "type": f.kind, "param": nil, "code": nil}
		if f.code != "" {
			detail["code"] = f.code
		}
		return object{"error": detail}
	},
	failures: map[class.Class]failure{
		class.RateLimited:      {429, "requests", "rate_limit_exceeded", "Rate limit reached for requests."},
		class.Overloaded:       {503, "server_error", "server_is_overloaded", "The server is overloaded."},
		class.ServerError:      {500, "server_error", "", "The server had an error while processing your request."},
		class.Timeout:          {504, "timeout", "", "Request timed out."},
		class.QuotaExhausted:   {429, "insufficient_quota", "insufficient_quota", "You exceeded your current quota."},
		class.TooLargeForLimit: {429, "tokens", "rate_limit_exceeded", overTheLimit},
		class.ContextLength:    {400, "invalid_request_error", "context_length_exceeded", "This model's maximum context length is 8192 tokens."},
		class.ContentFilter:    {400, "invalid_request_error", "content_filter", "The prompt was filtered."},
		class.Auth:             {401, "invalid_request_error", "invalid_api_key", "Incorrect API key provided."},
		class.BadRequest:       {400, "invalid_request_error", "", "Invalid value for 'messages'."},
		class.NotFound:         {404, "invalid_request_error", "model_not_found", "The model does not exist."},
		class.Unavailable:      {403, "request_forbidden", "unsupported_country_region_territory", "Country, region, or territory not supported"},
	},
}

var anthropic = vendor{
	wrap: func(f failure) object {
		return object{"type": "error", "error": object{"type": f.kind, "message": f.message}}
	},
	failures: map[class.Class]failure{
		class.RateLimited:      {429, "rate_limit_error", "", "This request would exceed your organization's rate limit."},
		class.Overloaded:       {529, "overloaded_error", "", "Overloaded"},
		class.ServerError:      {500, "api_error", "", "Internal server error"},
		class.Timeout:          {504, "timeout_error", "", "Request timed out."},
		class.QuotaExhausted:   {400, "invalid_request_error", "", "Your credit balance is too low to access the Anthropic API."},
		class.TooLargeForLimit: {429, "rate_limit_error", "", overTheLimit},
		class.ContextLength:    {400, "invalid_request_error", "", "prompt is too long: 210000 tokens > 200000 maximum"},
		class.ContentFilter:    {400, "invalid_request_error", "", "Output blocked by content filtering policy"},
		class.Auth:             {401, "authentication_error", "", "invalid x-api-key"},
		class.BadRequest:       {400, "invalid_request_error", "", "messages: Field required"},
		class.NotFound:         {404, "not_found_error", "", "model: not found"},
		class.Unavailable:      {403, "forbidden", "", "Request not allowed"},
	},
}

var google = vendor{
	wrap: func(f failure) object { return googleError(f) },
	failures: map[class.Class]failure{
		class.RateLimited:    {429, "RESOURCE_EXHAUSTED", "", "You exceeded your current quota, please check your plan and billing details."},
		class.Overloaded:     {503, "UNAVAILABLE", "", "The model is overloaded. Please try again later."},
		class.ServerError:    {500, "INTERNAL", "", "An internal error has occurred."},
		class.Timeout:        {504, "DEADLINE_EXCEEDED", "", "Deadline expired before operation could complete."},
		class.QuotaExhausted: {429, "RESOURCE_EXHAUSTED", "", "Your prepayment credits are depleted."},
		class.ContextLength:  {400, "INVALID_ARGUMENT", "", "The input token count exceeds the maximum number of tokens allowed."},
		class.Auth:           {403, "PERMISSION_DENIED", "", "The caller does not have permission."},
		class.BadRequest:     {400, "INVALID_ARGUMENT", "", "Request contains an invalid argument."},
		class.NotFound:       {404, "NOT_FOUND", "", "The model is not found."},
		class.Unavailable:    {400, "FAILED_PRECONDITION", "", "User location is not supported for the API use."},
	},
}

func googleError(f failure, details ...any) object {
	return object{"error": object{"code": f.status, "message": f.message, "status": f.kind, "details": append(list{}, details...)}}
}
