package translate_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm/translate"
)

const seeds = 200

type dice struct{ *rand.Rand }

func newDice(seed int) dice { return dice{rand.New(rand.NewPCG(uint64(seed), 1))} }

func (d dice) oneOf(options ...string) string { return options[d.IntN(len(options))] }

func (d dice) text() string {
	out := "t"
	for range d.IntN(8) {
		out += d.oneOf("a", " ", `"`, `\`, "\n", "\x01", "é", "你", "😀", "}", "{", "<", `\u0041`, "data: [DONE]")
	}
	return out
}

func (d dice) input() string {
	return marshal(map[string]any{d.text(): []any{d.text(), map[string]int{"n": d.IntN(99)}}})
}

// pieces cuts s between characters.
func (d dice) pieces(s string) []string {
	out, from := []string{}, 0
	for at := range s {
		if d.IntN(4) == 0 {
			out, from = append(out, s[from:at]), at
		}
	}
	return append(out, s[from:])
}

// rounds makes the Anthropic messages of an agent's loop, a round of tool use at a time, with awkward ids.
func (d dice) rounds() []string {
	text := func() string { return `{"type":"text","text":` + marshal(d.text()) + `}` }
	out := []string{`{"role":"user","content":[` + text() + "," + pngBlock + "," + pdfBlock + `]}`}
	for range 1 + d.IntN(4) {
		asks, answers := []string{text()}, []string{}
		for range d.IntN(4) {
			id := marshal(d.oneOf("call_0", "functions.f:0", "", "abcDEF123", strings.Repeat("x", 45)+d.oneOf("a", "b"), fmt.Sprint("toolu_", d.Int())))
			asks = append(asks, `{"type":"tool_use","id":`+id+`,"name":"`+d.oneOf("f", "g")+`","input":`+d.input()+`}`)
			answers = append(answers, `{"type":"tool_result","tool_use_id":`+id+`,"content":`+marshal(d.text())+`}`)
		}
		if len(answers) == 0 || d.IntN(2) == 0 {
			answers = append(answers, text(), text())
		}
		out = append(out, `{"role":"assistant","content":[`+strings.Join(asks, ",")+`]},{"role":"user","content":[`+strings.Join(answers, ",")+`]}`)
	}
	return out
}

// transcript lists what Anthropic messages say, in order, with each result tied to its call by position.
func transcript(body string) (lines []string) {
	waiting := map[string][]int{}
	for m := range gjson.Get(body, "messages").Values() {
		for b := range m.Get("content").Values() {
			line := b.Str + b.Get("text").Str + b.Get("source").Raw + b.Get("name").Str + b.Get("input").Raw + b.Get("content").Str
			if id := b.Get("id"); id.Exists() {
				waiting[id.Str] = append(waiting[id.Str], len(lines))
			}
			if id := b.Get("tool_use_id"); id.Exists() {
				line += fmt.Sprint(" answers ", waiting[id.Str][0])
				waiting[id.Str] = waiting[id.Str][1:]
			}
			lines = append(lines, m.Get("role").Str+": "+line)
		}
	}
	return lines
}

func TestThereAndBackKeepsEverything(t *testing.T) {
	for seed := range seeds {
		original := messages(newDice(seed).rounds()...)
		there, _ := request(t, original, toChat)
		back, _ := request(t, there, toAnthropic)
		if got, want := transcript(back), transcript(original); !slices.Equal(got, want) {
			t.Fatalf("seed %d:\ngot  %q\nwant %q", seed, got, want)
		}
		once, _ := request(t, back, toChat)
		sameJSON(t, gjson.Get(once, "messages").Raw, gjson.Get(there, "messages").Raw)
	}
}

func values(body, path string) (out []string) {
	for v := range gjson.Get(body, path).Values() {
		out = append(out, v.Str)
	}
	return out
}

func expectLegalAndDistinct(t *testing.T, ids []string, legal *regexp.Regexp) {
	t.Helper()
	for i, id := range ids {
		if !legal.MatchString(id) || slices.Contains(ids[:i], id) {
			t.Fatalf("%q is illegal or repeated in %q", id, ids)
		}
	}
}

func TestToolIDsAreLegalDistinctAndStable(t *testing.T) {
	for to, legal := range map[translate.Target]*regexp.Regexp{
		toChat:                     regexp.MustCompile(`^[\w-]{1,40}$`),
		chatTarget("mistral", "m"): regexp.MustCompile(`^[a-zA-Z0-9]{9}$`),
	} {
		for seed := range seeds {
			rounds := newDice(seed).rounds()
			var earlier []string
			for n := range rounds {
				sent, _ := request(t, messages(rounds[:n+1]...), to)
				ids := values(sent, "messages.#.tool_calls.#.id|@flatten")
				expectLegalAndDistinct(t, ids, legal)
				if !slices.Equal(ids[:len(earlier)], earlier) || !slices.Equal(ids, values(sent, "messages.#.tool_call_id")) {
					t.Fatalf("seed %d: ids were %q, now\n%s", seed, earlier, sent)
				}
				earlier = ids
			}
		}
	}
}

// The client sends the ids of a translated reply to its own provider, untranslated, on the next turn.
func TestReplyIDsAreFitForThePrimary(t *testing.T) {
	var events strings.Builder
	for i, id := range []string{"toolu_1", "", "", "functions.f:0", "same", "same"} {
		events.WriteString(calls(i, id, "f", "{}"))
	}
	_, x := request(t, messages(userHi, usesTool, toolResult), toChat)
	ids := []string{"toolu_1"}
	for _, block := range accumulateMessage(t, stream(t, x, events.String()+finish("tool_calls")+done)).Content {
		ids = append(ids, block.ID)
	}
	expectLegalAndDistinct(t, ids, regexp.MustCompile(`^[\w-]+$`))

	_, x = request(t, messages(userHi, callsTool, toolMessage), toAnthropic)
	use := func(id string) string { return `{"type":"tool_use","name":"f","input":{},"id":"` + id + `"}` }
	long := "toolu_bdrk_" + strings.Repeat("x", 40)
	got := reply(t, x, message(use("call_1")+","+use(long+"a")+","+use(long+"b"), "tool_use"))
	ids = append(append(ids[:0], "call_1"), values(got, "choices.0.message.tool_calls.#.id")...)
	expectLegalAndDistinct(t, ids, regexp.MustCompile(`^[\w-]{1,40}$`))
}

// However the content is cut into deltas, the calls are interleaved and the bytes are cut into reads,
// the client's SDK ends up with the same answer.
func TestAnySplittingGivesTheSameAnswer(t *testing.T) {
	for seed := range seeds {
		d := newDice(seed)
		want := outcome{Text: d.text()}
		var chat, anthropic strings.Builder
		anthropic.WriteString(messageStart + textBlock(0, d.pieces(want.Text)...))
		for _, piece := range d.pieces(want.Text) {
			chat.WriteString(says(piece))
		}
		var pending [][]string
		for i := range 1 + d.IntN(4) {
			id, input := fmt.Sprint("id", i), d.oneOf(d.input(), d.input(), "")
			want.Calls = append(want.Calls, id+" f "+cmp.Or(input, "{}"))
			anthropic.WriteString(toolBlock(i+1, id, "f", d.pieces(input)...))
			pending = append(pending, []string{calls(i, id, "f", "")})
			for _, piece := range d.pieces(input) {
				pending[i] = append(pending[i], calls(i, "", "", piece))
			}
		}
		d.interleave(&chat, pending)

		for _, tt := range []streamCase{
			{"tool_use", toChat, chat.String() + finish("tool_calls") + done, want},
			{"tool_calls", toAnthropic, anthropic.String() + messageEnd("tool_use"), want},
		} {
			_, x := request(t, hi(), tt.from)
			whole := stream(t, x, tt.stream)
			tt.want.Stop = tt.name
			accumulate(t, tt.from, whole).expect(t, tt.want)

			_, x = request(t, hi(), tt.from)
			if split, err := relay(x, tt.stream, 1+d.IntN(50)); err != nil || string(split) != string(whole) {
				t.Fatalf("seed %d: %v\n%s\nwant\n%s", seed, err, split, whole)
			}
		}
	}
}

// interleave writes the events of all calls, each call's in order, and the calls begun in order.
func (d dice) interleave(out *strings.Builder, calls [][]string) {
	for begun := 0; slices.ContainsFunc(calls, func(events []string) bool { return len(events) > 0 }); {
		i := d.IntN(min(begun+1, len(calls)))
		if begun = max(begun, i+1); len(calls[i]) > 0 {
			out.WriteString(calls[i][0])
			calls[i] = calls[i][1:]
		}
	}
}
