package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
)

const twoEquals = "targets: [[$a, $b]]"

// conversations starts n different ones.
func (s *scene) conversations(n int) {
	s.t.Helper()
	for i := range n {
		s.call(ask{prompt: fmt.Sprint("Conversation ", i)}).ok()
	}
}

// turn is the nth request of a conversation that grows.
func turn(opening string, n int) ask {
	messages := []object{{"role": "user", "content": opening}}
	for i := range n {
		messages = append(messages, object{"role": "assistant", "content": "Go on."}, object{"role": "user", "content": fmt.Sprint("Step ", i)})
	}
	return ask{fields: object{"messages": messages}}
}

func TestEqualsShareCallsByWeight(t *testing.T) {
	s := start(t, setup{a: fake.OK, b: fake.OK, route: "targets: [[{provider: $a, weight: 4}, $b]]"})
	s.conversations(150)
	if light := s.b.Count(); light < 8 || light > 55 {
		t.Errorf("the lighter member got %d of 150 calls, want about 30", light)
	}
}

func TestAConversationStaysWithItsMember(t *testing.T) {
	tests := table{t: t}
	for name, tokens := range map[string]int{"short_opening": 0, "long_opening": 2_000, "grows_past_64_KiB": 16_340} {
		tests.add(name, setup{a: fake.OK, b: fake.OK, route: twoEquals}, func(_ *testing.T, s *scene) {
			for i := range 8 {
				opening := fmt.Sprint("Conversation ", i, promptOf(tokens))
				member := s.call(turn(opening, 0)).ok().text
				for n := range 3 {
					s.call(turn(opening, n+1)).says(member)
				}
			}
		})
	}
	tests.run()
}

func TestAConversationsStateIsSoughtOnItsOwnMember(t *testing.T) {
	const reasoning = `{"type":"reasoning","encrypted_content":"x"}`
	tests := table{t: t}
	for name, turns := range map[string][2]string{
		"by_its_opening":   {`"input":[{"role":"user","content":"%d"}]`, `"input":[{"role":"user","content":"%d"},` + reasoning + `]`},
		"by_its_cache_key": {`"prompt_cache_key":"%d","input":"One"`, `"prompt_cache_key":"%d","input":"Two","previous_response_id":"r"`},
	} {
		servedBy := func(s *scene, turn, conversation int) string {
			return s.post("/v1/responses", "{"+modelField+","+fmt.Sprintf(turns[turn], conversation)+"}").ok().header.Get(header.Target)
		}
		tests.add(name, setup{a: fake.OK, b: fake.OK, c: fake.OK, route: "targets: [[$a, $b, $c]]"}, func(t *testing.T, s *scene) {
			for i := range 12 {
				first := servedBy(s, 0, i)
				equal(t, "the member of the second turn", servedBy(s, 1, i), first)
			}
		})
		tests.add(label(name, "while_the_first_is_down"), setup{a: down, b: fake.OK, route: twoEquals}, func(_ *testing.T, s *scene) {
			for i := range 12 {
				servedBy(s, 1, i)
			}
		})
	}
	tests.run()
}

func TestEqualsStandInForEachOther(t *testing.T) {
	tests := table{t: t}
	for name, a := range map[string]fake.Step{"paused": fake.Throttle(fake.Seconds, time.Hour), "down": down, "parked": broke} {
		tests.add(name, setup{a: a, b: fake.OK, c: fake.OK, route: "targets: [[$a, $b], $c]"}, func(t *testing.T, s *scene) {
			s.conversations(20)
			equal(t, "the calls that the healthy member served", s.b.Count(), 20)
		})
	}
	tests.run()
}

func TestEqualsPoolTheirHeadroom(t *testing.T) {
	const three = "rpm: 1, burst: 3"
	s := start(t, setup{a: fake.OK, aWith: three, b: fake.OK, bWith: three, route: twoEquals})
	for _, r := range s.inTurn(6, ask{}) {
		r.ok().promptly()
	}
	s.wantHits(3, 3)
}
