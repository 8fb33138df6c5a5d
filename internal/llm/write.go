package llm

import (
	"cmp"
	"strconv"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
)

// StatusOr returns the problem's own status if every client of every API takes it to mean what the class does,
// and otherwise the one given: a 529 means nothing to OpenAI's clients, and none retries a 402.
func (p Problem) StatusOr(usual int) int {
	switch p.Status {
	case 400, 401, 403, 404, 405, 408, 409, 411, 413, 414, 415, 422, 429, 431, 500, 501, 502, 504:
		if classOfStatus(p.Status) == p.Class {
			return p.Status
		}
	case 503:
		if p.Class.Outage() {
			return p.Status
		}
	}
	if p.Status == 413 && p.Class == class.TooLargeForLimit {
		return p.Status
	}
	return usual
}

// ReplyID names a fixed reply, so that it can be told from a model's.
func ReplyID(now time.Time) string { return "outrigger" + strconv.FormatInt(now.UnixNano(), 36) }

// Problem returns the failure as an error to write for a client.
func (v Verdict) Problem() Problem {
	message := cmp.Or(v.Message, "The provider answered with status "+strconv.Itoa(v.Status)+".")
	return Problem{Class: v.Class, Status: v.Status, Message: message, Code: v.Code}
}
