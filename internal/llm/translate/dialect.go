package translate

import (
	"cmp"

	"github.com/outrigger-dev/outrigger/config/plan"
)

// defaultMaxTokens is the output cap for Anthropic, which needs one, when neither request nor target has any.
// It leaves room for a tool call that writes a long file.
const defaultMaxTokens = 16_384

// dialect is what one target accepts.
type dialect struct {
	Target
	ids         idRule
	longestName int // of a tool
}

func dialectOf(to Target) dialect {
	switch {
	case to.API == plan.Anthropic:
		return dialect{to, anthropicIDs, 128}
	case to.CallIDLength > 0:
		return dialect{to, idRule{longest: to.CallIDLength}, 64}
	}
	return dialect{to, chatIDs, 64}
}

// outputCap returns the cap to send for the one that was asked, or 0 to send none.
func (d *dialect) outputCap(asked int64) int64 {
	limit := cmp.Or(asked, int64(d.MaxTokens))
	if d.API == plan.Anthropic {
		limit = cmp.Or(limit, defaultMaxTokens)
	}
	if ceiling := cmp.Or(d.MaxTokens, d.MaxOutput); ceiling > 0 {
		return min(limit, int64(ceiling))
	}
	return limit
}

func (d *dialect) takesStop(stop escaped) bool {
	return !d.Omit.Stop && (d.API != plan.Anthropic || !stop.blank())
}
