package request

import (
	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
)

// What an estimate goes by. It only has to last until the provider reports the real figure.
const (
	BytesPerToken    = 4
	tokensPerImage   = 1000
	pdfBytesPerToken = 64 // of base64: a page is some 100 KB and 1,500 tokens
)

// Load estimates what the request asks of a provider. Ceiling is the target's max_tokens, or zero.
func (s *Summary) Load(c plan.Counting, ceiling int) limiter.Load {
	text := s.size - s.shape.MediaBytes
	input := float64(text/BytesPerToken + s.shape.Media*tokensPerImage + s.shape.PDFBytes/pdfBytesPerToken)
	output := limiter.Tighter(float64(s.StatedCap()), float64(ceiling)) * float64(s.choices)
	load := limiter.Load{Calls: 1, Input: input, Tokens: input}
	switch c.OutputCap {
	case plan.CapAdded:
		load.Tokens += output
	case plan.CapIfLarger:
		load.Tokens = max(input, output)
	case plan.CapIgnored:
	}
	return load
}

// Used returns what an attempt that the provider accepted has used. The estimates stand in for what it did not report.
func Used(c plan.Counting, usage llm.Usage, inputEstimate float64, outputEstimate int) limiter.Usage {
	use := limiter.Usage{Input: float64(usage.Input), Output: float64(usage.Output), Reported: usage.Known}
	if c.CacheReadsFree {
		use.FreeInput = min(use.Input, float64(usage.CacheRead))
		use.Input -= use.FreeInput
	}
	if !usage.Known {
		use.Output = max(use.Output, float64(outputEstimate))
		if usage.Input == 0 {
			use.Input = inputEstimate
		}
	}
	return use
}

// UsedByRefusal returns what an attempt that the provider answered with an error status has used.
func UsedByRefusal(c plan.Counting, inputEstimate float64) limiter.Usage {
	if c.FailuresCount {
		return limiter.Usage{Input: inputEstimate}
	}
	return limiter.Usage{}
}
