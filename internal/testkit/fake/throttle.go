package fake

import (
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
)

// WaitForm is a way for a provider to say how long to wait.
type WaitForm string

// The forms. Those that count in whole seconds round the wait up.
const (
	Seconds         WaitForm = "seconds"        // Retry-After: 2
	Decimal         WaitForm = "decimal"        // Retry-After: 1.5
	Date            WaitForm = "date"           // Retry-After as an HTTP date
	Milliseconds    WaitForm = "milliseconds"   // retry-after-ms
	AzureHeader     WaitForm = "azure_header"   // x-ms-retry-after-ms
	RetryInfo       WaitForm = "retry_info"     // Google's error details, whatever the request's format
	Prose           WaitForm = "prose"          // "Please try again in 1.5s."
	ResetDuration   WaitForm = "reset_duration" // OpenAI's reset of a bucket with nothing remaining
	ResetTime       WaitForm = "reset_time"     // Anthropic's
	ResetEpochMilli WaitForm = "reset_epoch_ms" // OpenRouter's x-ratelimit-reset
)

// WaitForms lists every form.
var WaitForms = []WaitForm{
	Seconds, Decimal, Date, Milliseconds, AzureHeader, RetryInfo, Prose, ResetDuration, ResetTime, ResetEpochMilli,
}

// Throttle answers 429 and names a wait, in that form alone.
func Throttle(form WaitForm, wait time.Duration) Step {
	whole := time.Duration(math.Ceil(wait.Seconds())) * time.Second
	decimal := strconv.FormatFloat(wait.Seconds(), 'f', -1, 64)
	milliseconds := strconv.FormatInt(wait.Milliseconds(), 10)
	return Func(func(x *Exchange) {
		f, h := x.format.vendor.failure(class.RateLimited), x.Writer.Header()
		date := time.Now().UTC().Truncate(time.Second)
		h.Set("Date", date.Format(http.TimeFormat))
		switch form {
		case Seconds:
			h.Set("Retry-After", strconv.Itoa(int(whole.Seconds())))
		case Decimal:
			h.Set("Retry-After", decimal)
		case Date:
			h.Set("Retry-After", date.Add(whole).Format(http.TimeFormat))
		case Milliseconds:
			h.Set("Retry-After-Ms", milliseconds)
		case AzureHeader:
			h.Set("X-Ms-Retry-After-Ms", milliseconds)
		case Prose:
			f.message += " Please try again in " + wait.String() + "."
		case ResetDuration:
			h.Set("X-Ratelimit-Remaining-Requests", "0")
			h.Set("X-Ratelimit-Reset-Requests", wait.String())
		case ResetTime:
			h.Set("Anthropic-Ratelimit-Requests-Remaining", "0")
			h.Set("Anthropic-Ratelimit-Requests-Reset", date.Add(whole).Format(time.RFC3339))
		case ResetEpochMilli:
			h.Set("X-Ratelimit-Reset", strconv.FormatInt(date.Add(wait).UnixMilli(), 10))
		case RetryInfo:
			info := object{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": decimal + "s"}
			x.Send(f.status, jsonType, marshal(googleError(google.failure(class.RateLimited), info)))
			return
		}
		x.refuse(f)
	})
}
