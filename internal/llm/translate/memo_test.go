package translate_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/core/task"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/responses"
	"github.com/outrigger-dev/outrigger/internal/llm/translate"
)

func TestAMemoReadsTheBodyOnceForEachFormatAndItsRules(t *testing.T) {
	body := `{"system":"Be brief.","temperature":0.5,"stop_sequences":["a","b"],"metadata":{"user_id":"me"},"output_config":{"effort":"low"},` +
		`"tools":[{"name":"a.b","description":"Does.","input_schema":{"type":"object"}}],` + messages(userHi, usesTool, toolResult)[1:]
	with := func(to translate.Target, change func(*translate.Target)) translate.Target {
		change(&to)
		return to
	}
	var memo translate.Memo
	reads := 0
	for _, step := range []struct {
		name  string
		to    translate.Target
		drop  []string
		reads int
	}{
		{"the first attempt", toChat, nil, 1},
		{"a retry", toChat, nil, 1},
		{"another model and cap", with(toChat, func(to *translate.Target) { to.Model, to.MaxTokens = "other", 7 }), nil, 1},
		{"a model with fewer options", with(toChat, func(to *translate.Target) { to.Dialect.Omit.Sampling, to.Dialect.Omit.Stop = true, true }), nil, 1},
		{"a drop of what is not there", toChat, []string{"novel"}, 1},
		{"another format", with(toChat, func(to *translate.Target) { to.To = responses.Protocol }), nil, 2},
		{"other rules for turns", with(toChat, func(to *translate.Target) { to.Dialect.CallIDLength = 9 }), nil, 3},
		{"a drop of what is there", toChat, []string{"system"}, 4},
		{"the first again", toChat, nil, 4},
	} {
		in := []byte(body)
		out, _, err := memo.Request(func() []byte { reads++; return in }, step.to, step.drop...)
		clear(in) // nothing may still point there
		fresh, _, _ := new(translate.Memo).Request(func() []byte { return []byte(body) }, step.to, step.drop...)
		want := string(slices.Concat(fresh.Pieces()...))
		if got := string(slices.Concat(out.Pieces()...)); err != nil || got != want || reads != step.reads {
			t.Fatalf("%s: %v after %d reads, want %d\n got %s\nwant %s", step.name, err, reads, step.reads, got, want)
		}
	}
	if memo.Size() < reads*len(body) {
		t.Errorf("%d translations of %d bytes count as %d", reads, len(body), memo.Size())
	}
}

func TestAMemoKeepsARefusal(t *testing.T) {
	var memo translate.Memo
	_, _, err := memo.Request(func() []byte { return []byte(hi(`"novel":1`)) }, toChat)
	wantError(t, err, "novel")
	_, _, err = memo.Request(nil, toChat)
	wantError(t, err, "novel")
	_, _, err = memo.Request(nil, viaResponses(toChat)) // no format would help, so the body is not read again
	wantError(t, err, "novel")
	if _, _, err = memo.Request(func() []byte { return []byte(hi(`"novel":1`)) }, toChat, "novel"); err != nil {
		t.Errorf("the refusal outlasts a drop of its cause: %v", err)
	}
}

func TestEveryPairGivesTheSameInSlices(t *testing.T) {
	for _, pair := range pairs() {
		conversation := newDice(1).conversation()
		conversation.Messages[1].Parts[0].Text += llm.Text(strings.Repeat("word", 1<<18))
		body := asClient(t, pair.From, conversation)
		want, _ := request(t, body, pair)
		var got string
		work, count := task.New(func() { got, _ = request(t, body, pair) }), 1
		for !work.Run(func() bool { return true }) {
			count++
		}
		if got != want || count < 30 {
			t.Errorf("%s: %d bytes in %d slices, want %d", pairName(pair), len(got), count, len(want))
		}
	}
}
