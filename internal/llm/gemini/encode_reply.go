package gemini

import (
	"strings"

	"github.com/outrigger-dev/outrigger/internal/llm"
)

var syntax = llm.Syntax{CallIDPrefix: "call_", MaxCallID: 64, NoComments: true}

var finishReasons = [...]string{
	llm.Finished: "STOP", llm.StopSequence: "STOP", llm.CalledTools: "STOP", llm.OutOfTokens: "MAX_TOKENS", llm.Refused: "SAFETY",
}

type replyEncoder struct{ *llm.Reply }

func (protocol) NewReplyEncoder(_ *llm.Request, reply *llm.Reply) llm.ReplyEncoder {
	return replyEncoder{reply}
}

func (e replyEncoder) Whole(b *llm.Buffer, parts []llm.Part) { e.write(b, parts, true) }

// write appends a whole reply or a chunk, which have the same form. The last one has the finish reason and the usage.
func (e replyEncoder) write(b *llm.Buffer, parts []llm.Part, last bool) *llm.Buffer {
	if len(parts) == 0 {
		parts = []llm.Part{{}} // an empty text, as Gemini sends. Its SDKs drop a turn with no parts from their history
	}
	b.Raw(`{"candidates":[{"content":{"role":"model","parts":[`)
	for _, p := range parts {
		if p.IsText() {
			b.Next(`{"text":`).Text(p.Text).Raw("}")
			continue
		}
		// The client sends the call to Gemini on a later turn, and Gemini refuses one that has no signature.
		b.Next(`{"functionCall":{"id":`).Quote(p.Call.ID).Raw(`,"name":`).Quote(p.Call.Name).Member("args", oneLine(p.Call.Input))
		b.Raw(`},"thoughtSignature":"` + llm.UnsignedThought + `"}`)
	}
	if b.Raw(`]},"index":0`); last {
		e.usage(b.Raw(`,"finishReason":`).Quote(finishReasons[e.Stop]).Raw("}]"))
	} else {
		b.Raw("}]")
	}
	return b.TextMember("modelVersion", e.Model).TextMember("responseId", e.ID).Raw("}")
}

// oneLine keeps JSON within one line of an event. A line break in it can only be white space.
var oneLine = strings.NewReplacer("\n", " ", "\r", " ").Replace

func (e replyEncoder) usage(b *llm.Buffer) {
	u := e.Usage
	b.Raw(`,"usageMetadata":{"promptTokenCount":`).Int(u.Input).Raw(`,"candidatesTokenCount":`).Int(max(0, u.Output-u.Reasoning))
	if u.Reasoning > 0 {
		b.Raw(`,"thoughtsTokenCount":`).Int(u.Reasoning)
	}
	if u.CacheRead > 0 {
		b.Raw(`,"cachedContentTokenCount":`).Int(u.CacheRead)
	}
	b.Raw(`,"totalTokenCount":`).Int(u.Input + u.Output).Raw("}")
}

func (e replyEncoder) chunk(b *llm.Buffer, last bool, parts ...llm.Part) {
	e.write(b.Raw("data: "), parts, last).Raw("\n\n")
}

func (replyEncoder) Start(*llm.Buffer)           {}
func (replyEncoder) Open(*llm.Buffer, *llm.Part) {}

// Delta passes text on. A call goes out whole, so the client meanwhile gets only a sign of life.
func (e replyEncoder) Delta(b *llm.Buffer, p *llm.Part, piece llm.Text) {
	if p.IsText() {
		e.chunk(b, false, llm.Part{Text: piece})
	}
}

// Close leaves out a call that was cut short. The finish reason says why it is missing.
func (e replyEncoder) Close(b *llm.Buffer, p *llm.Part) {
	if !p.IsText() && !p.Failed {
		e.chunk(b, false, *p)
	}
}

func (e replyEncoder) End(b *llm.Buffer) { e.chunk(b, true) }

// KeepAlive is a blank line. Google's Python SDK takes a comment for the start of an error.
func (replyEncoder) KeepAlive(b *llm.Buffer) { b.Raw("\n\n") }
