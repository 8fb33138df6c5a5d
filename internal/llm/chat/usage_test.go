package chat

import (
	"testing"

	"github.com/outrigger-dev/outrigger/internal/llm/sse"
)

func TestWithoutUsage(t *testing.T) {
	const unchanged = "="
	for data, want := range map[string]string{
		`{"choices":[{}],"usage":null}`:                        `{"choices":[{}]}`,
		`{"choices": [{}], "usage": null, "obfuscation": "a"}`: `{"choices": [{}], "obfuscation": "a"}`,
		`{"usage":null,"choices":[{}]}`:                        `{"choices":[{}]}`,
		`{"usage":null}`:                                       `{}`,
		`{"choices":[],"usage":{"total_tokens":3}}`:            "",
		`{"choices":[{}],"usage":{"total_tokens":3}}`:          unchanged,
		`{"error":{"code":500},"usage":{"total_tokens":3}}`:    unchanged,
		`{"choices":[],"prompt_filter_results":[]}`:            unchanged,
		`{"choices":[{"delta":{"content":"usage"}}]}`:          unchanged,
		`{"choices":[{"text":"{\"a\":1,\"usage\":null}"}]}`:    unchanged,
		`[DONE]`: unchanged,
	} {
		raw := "data: " + data + "\r\n\r\n"
		switch want {
		case unchanged:
			want = raw
		case "":
		default:
			want = "data: " + want + "\r\n\r\n"
		}
		if got := (protocol{}).WithoutUsage([]byte("before"), sse.Event{Data: []byte(data), Raw: []byte(raw)}); string(got) != "before"+want {
			t.Errorf("%s: got %q, want %q", data, got, want)
		}
	}
}
