//go:build agents

package agents

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// The backup translates the first two turns of four. The primary then gets its answers, at last beside one of its own.
func TestAChatGoesOnAfterATranslatedAnswer(t *testing.T) {
	answers := []string{"First: \"high\" tide\nat C:\\noon ⚓", "Second: low tide.", "Third: no wind.", "Fourth: fog."}
	const translated = 2
	for _, model := range []string{"gpt-4.1", "gpt-6-sol"} {
		for _, way := range []string{"generateText", "streamText", "useChat", "stop", "dropEmptyParts", "switchModel"} {
			t.Run(model+"/"+way, func(t *testing.T) {
				k := newTask(t, framework("vercel", "node", installed("vercel_chat.mjs"), model, way))
				answer := fake.Strict(fake.Func(func(x *fake.Exchange) {
					turn := strings.Count(string(x.Body), prompt) - 1
					if got, want := earlierAnswers(x.Hit), answers[:min(turn, translated)]; !slices.Equal(got, want) {
						t.Errorf("in turn %d the model read %q, want %q", turn, got, want)
					}
					answer := fake.Answer{Reasons: model != "gpt-4.1", Text: answers[turn]}
					if way == "stop" && turn < translated {
						answer.Fault, answer.After = fake.Pings, len(answer.Text)
					}
					answer.Play(x)
				}))
				a, aEntry := k.provider(primary, "openai", fake.Func(func(x *fake.Exchange) {
					if strings.Count(string(x.Body), prompt) <= translated {
						down.Play(x)
					} else {
						answer.Play(x)
					}
				}))
				b, bEntry := k.provider(backup, "anthropic", answer)
				config := k.route(aEntry, bEntry, "claude-sonnet-5-5")
				config["routes"].([]harness.Map)[0]["retry"] = harness.Map{"max_attempts": 2} // too few to open the breaker

				said := k.run(config).Stdout()
				var want strings.Builder
				for _, text := range answers {
					fmt.Fprintln(&want, jsonOf(text))
				}
				if said != want.String() || b.Count() != translated || refusals(a, b) > 0 {
					t.Errorf("the backup served %d turns, %d were refused, and the chat was\n%s", b.Count(), refusals(a, b), said)
				}
			})
		}
	}
}

// The backup calls a custom tool, which the SDK sends back as a reference. The primary gets the result.
func TestAToolLoopGoesOnAfterATranslatedCustomCall(t *testing.T) {
	const query = "SELECT \"tide\"\nFROM sea"
	for _, way := range []string{"generate", "stream"} {
		t.Run(way, func(t *testing.T) {
			k := newTask(t, framework("vercel", "node", installed("vercel_custom.mjs"), way))
			a, aEntry := k.provider(primary, "openai", fake.When("custom_tool_call_output", fake.Strict(fake.Func(func(x *fake.Exchange) {
				fake.Answer{Text: x.JSON(`input.#(type=="custom_tool_call").input`).Str}.Play(x)
			})), down))
			b, bEntry := k.provider(backup, "anthropic", fake.Strict(fake.Answer{
				Tools: []fake.ToolCall{{ID: "toolu_1", Name: "sql", Arguments: jsonOf(map[string]string{"input": query})}},
			}))
			config := k.route(aEntry, bEntry, "claude-sonnet-5-5")
			config["routes"].([]harness.Map)[0]["retry"] = harness.Map{"max_attempts": 2}
			if said := k.run(config).Stdout(); said != query+"\n" || b.Count() != 1 || refusals(a, b) > 0 {
				t.Errorf("the backup served %d turns, %d were refused, and the primary read %q", b.Count(), refusals(a, b), said)
			}
		})
	}
}

// earlierAnswers returns the text of each assistant message in a request of Responses or Messages.
func earlierAnswers(hit fake.Hit) (texts []string) {
	for _, list := range []string{"input", "messages"} {
		for _, content := range hit.JSON(list + `.#(role=="assistant")#.content`).Array() {
			if content.IsArray() {
				content = content.Get("0.text")
			}
			texts = append(texts, content.Str)
		}
	}
	return texts
}
