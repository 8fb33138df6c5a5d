package llm

import (
	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/config/plan"
)

// Fitter is implemented by a Protocol whose vendors and models accept different requests.
type Fitter interface {
	// Fit changes a request that was written for one dialect, so that a server of another takes it. It reports whether
	// more would have to change than it can, which translating the request to its own format does.
	Fit(request *Object, from, to *plan.Dialect) (needsTranslation bool)
}

// Sealer is implemented by a Protocol whose histories hold sealed parts: reasoning that only its issuer can read.
type Sealer interface {
	// Seals returns, for each sealed part of a request in order, the text that identifies it.
	Seals(request *Object) []string
	// DropSeals leaves the first n sealed parts out.
	DropSeals(request *Object, n int)
}

// TextCarrier is implemented by a Protocol some of whose clients send an item's id in place of its content.
type TextCarrier interface {
	// Refers reports whether a client is one of those.
	Refers(userAgent string) bool
	// Carrying returns the Protocol that writes such a client's replies with carriers: ids that hold the content.
	Carrying(model string) Protocol
	// ExpandCarriers appends a list of turns, with an ordinary item in the place of each carrier. Unless recall is nil, a
	// message also takes the place of each reference to one whose carrier is missing.
	ExpandCarriers(b *Buffer, turns gjson.Result, recall Recall)
}

// Recall returns the text of a message that a MessageLister has listed, or nothing if it has been forgotten.
type Recall func(id string) Text

// MessageLister is implemented by a ReplyEncoder whose carriers may not come back.
type MessageLister interface {
	// ListMessages gives the plain id and the text of each message so far, finished or not.
	ListMessages(each func(id string, text Text))
}

// HistoryChecker is implemented by a Protocol whose requests may refer to a reply that Outrigger itself wrote.
type HistoryChecker interface {
	// UnstoredReference returns the error for such a request. Nobody stores those replies, so no target can serve it.
	UnstoredReference(body []byte) (Problem, bool)
}
