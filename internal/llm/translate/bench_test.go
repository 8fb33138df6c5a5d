package translate_test

import (
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/llm/translate"
)

var sizes = []struct {
	name  string
	bytes int
}{{"100KB", 100_000}, {"1MB", 1_000_000}, {"10MB", 10_000_000}}

func BenchmarkRequest(b *testing.B) {
	round := usesTool + "," + strings.Replace(toolResult, "42", strings.Repeat(`\tfmt.Println(\"a line of a file\")\n`, 50), 1)
	for _, size := range sizes {
		for _, shape := range [][2]string{
			{"agent", messages(userHi + strings.Repeat(","+round, size.bytes/len(round)))},
			{"image", userSends(strings.Replace(pngBlock, "iVBO", strings.Repeat("iVBO", size.bytes/4), 1))},
		} {
			chat, _ := request(b, shape[1], toChat)
			b.Run(shape[0]+"/to-chat/"+size.name, benchmarkRequest([]byte(shape[1]), toChat))
			b.Run(shape[0]+"/to-anthropic/"+size.name, benchmarkRequest([]byte(chat), toAnthropic))
		}
	}
}

func benchmarkRequest(body []byte, to translate.Target) func(*testing.B) {
	return func(b *testing.B) {
		b.SetBytes(int64(len(body)))
		b.ReportAllocs()
		for b.Loop() {
			if _, _, err := translate.Request(body, to); err != nil {
				b.Fatal(err)
			}
		}
	}
}

func BenchmarkStream(b *testing.B) {
	piece := calls(0, "", "", "word ") + calls(1, "", "", "word ")
	for _, size := range sizes {
		events := calls(0, "a", "f", `{"k":"`) + calls(1, "b", "f", `{"k":"`) + strings.Repeat(piece, size.bytes/len(piece)) +
			calls(0, "", "", `"}`) + calls(1, "", "", `"}`) + finish("tool_calls") + done
		b.Run("interleaved/"+size.name, func(b *testing.B) {
			b.SetBytes(int64(len(events)))
			b.ReportAllocs()
			for b.Loop() {
				_, x := request(b, hi(), toChat)
				stream(b, x, events)
			}
		})
	}
}
