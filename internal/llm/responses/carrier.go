package responses

import (
	"bytes"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/jsonscan"
)

// The Vercel AI SDK sends an item's id back in place of its content, and no provider stores a reply that Outrigger wrote.
// So that SDK gets a carrier: an id made of jsonscan.CarrierPrefix, the item's plain id, a colon, and a message's text
// or a call's JSON. A forged one says no more than the client could have said in an item.

// Refers implements llm.TextCarrier.
func (protocol) Refers(userAgent string) bool { return strings.Contains(userAgent, "ai-sdk") }

// carrying is Responses for a client that gets carriers.
type carrying struct {
	protocol
	trails bool
}

// Carrying implements llm.TextCarrier. A streamed message's carrier is an empty message of its own, so it is sent only where
// the SDK needs it. For a reasoning model it does not: it refers only to text that follows reasoning.
func (p protocol) Carrying(model string) llm.Protocol { return carrying{p, !namedAsReasoning(model)} }

var reasoningNames = []string{"o1", "o1-*", "o3", "o3-*", "o4-*", "gpt-5*", "gpt-6*"}

// namedAsReasoning reports whether the SDK takes a model for one that reasons. It goes by the name alone.
func namedAsReasoning(model string) bool {
	return plan.MatchAny(reasoningNames, model) && !plan.Match("gpt-5-chat*", model)
}

func (c carrying) NewReplyEncoder(request *llm.Request, reply *llm.Reply) llm.ReplyEncoder {
	e := newReplyEncoder(request, reply)
	if e.carriesCalls = true; !request.Stream {
		e.carriesText = true
		return e
	}
	e.trails = c.trails
	return listingEncoder{e}
}

// listingEncoder writes a stream. A message's carrier comes after its text, if at all, and the client may stop before it.
type listingEncoder struct{ *replyEncoder }

// ListMessages implements llm.MessageLister.
func (e listingEncoder) ListMessages(each func(id string, text llm.Text)) {
	llm.Each(llm.Parse(append(e.output, ']')), func(item gjson.Result) {
		if item.Get("type").Str == "message" {
			each(item.Get("id").Str, llm.TextOf(item.Get("content.0.text")))
		}
	})
	if len(e.text) > 0 {
		each(string(e.plainID(&llm.Part{})), llm.Text(llm.View(e.text)))
	}
}

// Reply knows its text from the start, so even a stream's message has the carrier as its id.
func (c carrying) Reply(text, model string, stream bool, now time.Time) []byte {
	id := "msg_" + llm.ReplyID(now)
	return bytes.ReplaceAll(c.protocol.Reply(text, model, stream, now), []byte(llm.Quote(id)), carrier(llm.Text(id), llm.Escape(text)))
}

// carrier returns one as JSON.
func carrier(id, text llm.Text) llm.Buffer {
	return *new(llm.Buffer).Text(jsonscan.CarrierPrefix, id, ":", text)
}
