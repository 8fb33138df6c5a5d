package anthropic

import "github.com/outrigger-dev/outrigger/internal/llm"

var stopReasons = [...]string{
	llm.Finished: `"end_turn"`, llm.StopSequence: `"stop_sequence"`, llm.OutOfTokens: `"max_tokens"`, llm.Refused: `"refusal"`,
	llm.CalledTools: `"tool_use"`, 0: "null",
}

type replyEncoder struct {
	*llm.Reply
	index int // of the block that is open, or next to be
}

func (protocol) NewReplyEncoder(_ *llm.Request, reply *llm.Reply) llm.ReplyEncoder {
	return &replyEncoder{Reply: reply}
}

func (e *replyEncoder) Whole(b *llm.Buffer, parts []llm.Part) {
	b.Raw(`{"id":`).Text(e.ID).Raw(`,"type":"message","role":"assistant","model":`).Text(e.Model).Raw(`,"content":[`)
	for i := range parts {
		writeBlock(b.Next(""), &parts[i])
	}
	e.usage(e.stop(b.Raw("]"))).Raw("}")
}

func (e *replyEncoder) stop(b *llm.Buffer) *llm.Buffer {
	if b.Member("stop_reason", stopReasons[e.Stop]); e.Stop == llm.StopSequence {
		return b.Raw(`,"stop_sequence":`).Quote(e.Sequence)
	}
	return b.Raw(`,"stop_sequence":null`)
}

func (e *replyEncoder) usage(b *llm.Buffer) *llm.Buffer {
	u := e.Usage
	b.Raw(`,"usage":{"input_tokens":`).Int(max(0, u.Input-u.CacheRead-u.CacheWrite)).Raw(`,"cache_creation_input_tokens":`).Int(u.CacheWrite)
	b.Raw(`,"cache_read_input_tokens":`).Int(u.CacheRead).Raw(`,"output_tokens":`).Int(u.Output)
	if u.Reasoning > 0 {
		b.Raw(`,"output_tokens_details":{"thinking_tokens":`).Int(u.Reasoning).Raw("}")
	}
	return b.Raw("}")
}

// event begins an event, with the name that Anthropic's SDKs need. eventEnd ends it.
func event(b *llm.Buffer, name string) *llm.Buffer {
	return b.Raw("event: ").Raw(name).Raw("\ndata: {\"type\":").Quote(name)
}

const eventEnd = "}\n\n"

func (e *replyEncoder) Start(b *llm.Buffer) {
	e.Whole(event(b, "message_start").Raw(`,"message":`), nil)
	b.Raw(eventEnd)
}

func (e *replyEncoder) Open(b *llm.Buffer, p *llm.Part) {
	writeBlock(event(b, "content_block_start").Raw(`,"index":`).Int(e.index).Raw(`,"content_block":`), p).Raw(eventEnd)
}

func (e *replyEncoder) Delta(b *llm.Buffer, p *llm.Part, piece llm.Text) {
	opening := `,"delta":{"type":"input_json_delta","partial_json":`
	if p.IsText() {
		opening = `,"delta":{"type":"text_delta","text":`
	}
	event(b, "content_block_delta").Raw(`,"index":`).Int(e.index).Raw(opening).Text(piece).Raw("}" + eventEnd)
}

func (e *replyEncoder) Close(b *llm.Buffer, _ *llm.Part) {
	event(b, "content_block_stop").Raw(`,"index":`).Int(e.index).Raw(eventEnd)
	e.index++
}

func (e *replyEncoder) End(b *llm.Buffer) {
	e.usage(e.stop(event(b, "message_delta").Raw(`,"delta":{`)).Raw("}")).Raw(eventEnd)
	event(b, "message_stop").Raw(eventEnd)
}

func (e *replyEncoder) KeepAlive(b *llm.Buffer) { event(b, "ping").Raw(eventEnd) }
