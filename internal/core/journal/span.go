package journal

// Attribute is an attribute of an attempt's span. The filter leaves its value where Envoy's tracer finds it.
type Attribute string

// The attributes, named as in OpenTelemetry's conventions where those have a name.
const (
	Operation        Attribute = "gen_ai.operation.name"
	Provider         Attribute = "gen_ai.provider.name"
	Model            Attribute = "gen_ai.request.model"
	InputTokens      Attribute = "gen_ai.usage.input_tokens" // with those of the cache
	CacheReadTokens  Attribute = "gen_ai.usage.cache_read.input_tokens"
	CacheWriteTokens Attribute = "gen_ai.usage.cache_creation.input_tokens"
	OutputTokens     Attribute = "gen_ai.usage.output_tokens"
	ErrorType        Attribute = "error.type"
	SpanClient       Attribute = "outrigger.client"
	SpanTarget       Attribute = "outrigger.target"
	SpanAttempt      Attribute = "outrigger.attempt"
	SpanCost         Attribute = "outrigger.cost_usd"
	SpanEstimated    Attribute = "outrigger.estimated"
)

// Attributes lists them.
var Attributes = []Attribute{
	Operation, Provider, Model, InputTokens, CacheReadTokens, CacheWriteTokens, OutputTokens, ErrorType,
	SpanClient, SpanTarget, SpanAttempt, SpanCost, SpanEstimated,
}

// SpanName is left there too, and is the span's name.
const SpanName Attribute = "outrigger.span"
