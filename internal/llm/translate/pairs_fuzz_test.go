package translate_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/translate"
)

// Whatever a client sends is refused with a short reason, or becomes JSON.
func FuzzEveryPairsRequest(f *testing.F) {
	all := pairs()
	for i, pair := range all {
		f.Add(uint8(i), asClient(f, pair.From, newDice(i).conversation()))
		f.Add(uint8(i), codexTurn)
	}
	f.Fuzz(func(t *testing.T, i uint8, body string) {
		if strings.Count(body, "[")+strings.Count(body, "{") > 256 {
			return // depth is the caller's to check
		}
		pair := all[int(i)%len(all)]
		out, _, err := translate.Request([]byte(body), pair)
		if err == nil && !json.Valid(out) || err != nil && (out != nil || len(err.Error()) > 100) {
			t.Fatalf("%s: %s, %v", pairName(pair), out, err)
		}
	})
}

// Whatever a provider sends, read as a whole reply and as a stream, the client gets only JSON.
func FuzzEveryPairsReply(f *testing.F) {
	all := pairs()
	for i, pair := range all {
		d := newDice(i)
		whole, events := d.asServer(pair.To, d.answer(), llm.Reply{Stop: llm.Finished})
		f.Add(uint8(i), string(whole))
		f.Add(uint8(i), string(events))
		f.Add(uint8(i), responsesStreams()["items alone"])
	}
	f.Fuzz(func(t *testing.T, i uint8, body string) {
		pair := all[int(i)%len(all)]
		if out, err := exchange(t, pair).Reply([]byte(body), now); err == nil && !json.Valid(out) {
			t.Fatalf("%s: %s", pairName(pair), out)
		}
		x := exchange(t, pair)
		out, _ := relay(x, body, 64)
		out, _ = x.Finish(out)
		for line := range strings.Lines(string(out)) {
			if data, ok := strings.CutPrefix(line, "data: "); ok && data != "[DONE]\n" && !json.Valid([]byte(data)) {
				t.Fatalf("%s: %s", pairName(pair), line)
			}
		}
	})
}
