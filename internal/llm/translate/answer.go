package translate

import (
	"cmp"
	"errors"
	"strconv"

	"github.com/tidwall/gjson"
)

// maxCalls bounds the tool calls of one reply.
const maxCalls = 1024

// keepAliveComment is an event that every client ignores.
const keepAliveComment = ": keep-alive\n\n"

var (
	errNotObject    = errors.New("reply is not a JSON object")
	errTooManyCalls = errors.New("reply has more than " + strconv.Itoa(maxCalls) + " tool calls")
	errCutInCall    = errors.New("stream ended inside a tool call, with no stop reason")
	errNameless     = errors.New("a tool call has no name")
)

type stopReason uint8

const (
	running stopReason = iota
	finished
	outOfTokens
	refused
	callingTools // this and the next are concluded here: providers disagree on when to say them
	stopSequence
)

// usage counts tokens. Input leaves out what was read from or written to the cache.
type usage struct{ input, cacheRead, cacheWrite, output, reasoning int64 }

// update is what a provider says in one event, or in a whole reply. It points into that.
type update struct {
	id, model escaped
	text      escaped
	calls     []callUpdate
	stop      stopReason
	usage     gjson.Result
	opens     bool // the answer has begun
	alive     bool // the provider is at work, though it may have nothing for the client
	done      bool // the stream's end marker
}

// callUpdate is a tool call, or a piece of one.
type callUpdate struct {
	index     int64 // the provider's number for the call; -1 if it gave none
	id, name  string
	arguments escaped
	ends      bool // the provider says that no more of it follows
}

// provider reads one API's replies.
type provider interface {
	whole(root gjson.Result) (update, error)
	event(name, data []byte) (update, error)
	count(total *usage, reported gjson.Result)
}

// client writes one API's replies.
type client interface {
	whole(b *buffer, text escaped, calls []call)
	start(b *buffer)
	text(b *buffer, text escaped) error
	call(b *buffer, piece callUpdate) error
	keepAlive(b *buffer)
	end(b *buffer) error
}

// answer is what is known of the reply so far, apart from its content.
type answer struct {
	id, model escaped
	created   int64
	started   bool
	stop      stopReason
	usage     usage
	stopper   stopper
	calls     int

	rule    idRule
	ids     idSet
	aliases map[string]string
}

// admit returns the id and name under which the client sees a tool call. The client will send that id to its own
// provider too, so it is legal there and differs from every id in the conversation.
func (a *answer) admit(id, name string) (call, error) {
	if a.calls++; a.calls > maxCalls {
		return call{}, errTooManyCalls
	}
	if name == "" {
		return call{}, errNameless
	}
	return call{id: a.ids.claim(id, a.rule, string(a.id)), name: cmp.Or(a.aliases[name], name)}, nil
}

// cutShort reports whether the model was stopped, perhaps in the middle of a tool call.
func (a *answer) cutShort() bool { return a.stop == outOfTokens || a.stop == refused }

func (a *answer) conclusion() stopReason {
	switch {
	case a.stopper.matched == "" && a.cutShort():
		return a.stop
	case a.calls > 0:
		return callingTools
	case a.stopper.matched != "":
		return stopSequence
	}
	return finished
}
