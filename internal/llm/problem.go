package llm

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
)

// Problem is an error to write in a client's format.
type Problem struct {
	Class   class.Class
	Status  int // optional: kept if it is an error status that the format's clients know
	Message string
	Code    string // optional
}

// usualStatuses are the statuses that stand for each class, unless a format has its own.
var usualStatuses = [class.Count]int{
	class.OK: 500, class.RateLimited: 429, class.Overloaded: 503, class.ServerError: 500, class.Timeout: 504,
	class.Connection: 502, class.QuotaExhausted: 429, class.TooLargeForLimit: 429, class.ContextLength: 400,
	class.ContentFilter: 400, class.Auth: 401, class.BadRequest: 400, class.NotFound: 404, class.Unavailable: 503,
}

var portableStatuses = []int{400, 401, 403, 404, 405, 408, 409, 411, 413, 414, 415, 422, 426, 429, 431, 500, 501, 502, 504}

// HTTPStatus returns the problem's own status if the clients of every API take it to mean what the class does: most
// know no 529, and none retries a 402. Otherwise it returns the format's own status for the class, or the usual one.
func (p Problem) HTTPStatus(own map[class.Class]int) int {
	if slices.Contains(portableStatuses, p.Status) && classOfStatus(p.Status) == p.Class ||
		p.Status == 503 && p.Class.Outage() || p.Status == 413 && p.Class == class.TooLargeForLimit {
		return p.Status
	}
	return cmp.Or(own[p.Class], usualStatuses[p.Class])
}

// Worded returns the message. That of a context overflow has the given words in it, which are those of the client's own
// vendor: agents look for them before they compact a conversation.
func (p Problem) Worded(overflow string) string {
	if p.Class != class.ContextLength || strings.Contains(p.Message, overflow) {
		return p.Message
	}
	return overflow + ": " + p.Message
}

// ReplyID names a fixed reply, so that it can be told from a model's.
func ReplyID(now time.Time) string { return "outrigger" + strconv.FormatInt(now.UnixNano(), 36) }

// Problem returns the failure as an error to write for a client.
func (c Classification) Problem() Problem {
	message := cmp.Or(c.Message, "The provider answered with status "+strconv.Itoa(c.Status)+".")
	return Problem{Class: c.Class, Status: c.Status, Message: message, Code: c.Code}
}
