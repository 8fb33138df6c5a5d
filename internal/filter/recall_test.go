package filter

import (
	"regexp"
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/state/cache"
)

// stoppedChat plays a translated stream that its client stops, and returns a reference to the message in it.
func stoppedChat(t *testing.T) (s *script, reference string) {
	s = &script{t: t, fakeEnvoy: newEnvoy(t, testConfig)}
	return s, s.stopAnswer()
}

func (s *script) stopAnswer() (reference string) {
	s.play(`header user-agent ai-sdk`, `header authorization alice`, `post /v1/responses {"model":"fitted","stream":true,"input":"hello"}`, `deep streams token`, `hangup`)
	return `{"type":"item_reference","id":"` + regexp.MustCompile(`msg_outrigger\w+`).FindString(s.client().received) + `"}`
}

// play returns what came of the last command.
func (s *script) play(commands ...string) (seen string) {
	for _, command := range commands {
		seen = s.do(strings.Fields(command))
	}
	return seen
}

func TestOnlyItsCallerRecallsAMessageAndForAnHour(t *testing.T) {
	for _, c := range []struct {
		caller, wait string
		want         bool
	}{{"alice", "59m", true}, {"bob", "1s", false}, {"alice", cache.MaxAge.String(), false}} {
		s, reference := stoppedChat(t)
		got := s.play("wait "+c.wait, `header user-agent ai-sdk`, `header authorization `+c.caller, `post /v1/responses {"model":"alone","input":[`+reference+`]}`, `a got`)
		if strings.Contains(got, `"content":"hi"`) != c.want || strings.Contains(got, "no longer available") == c.want {
			t.Errorf("after %s, %s's model gets %s", c.wait, c.caller, got)
		}
		s.wantIdle(t)
	}
}

func TestTwoChatsUnderOneKeyShareNoIDWhateverTheProviderSays(t *testing.T) {
	if s, first := stoppedChat(t); s.stopAnswer() == first {
		t.Errorf("both have %s", first)
	}
}

func TestAMessageThatExpiresBetweenAttemptsLeavesTheRequestWhole(t *testing.T) {
	s, reference := stoppedChat(t)
	s.play("wait 59m59s", `header user-agent ai-sdk`, `header authorization alice`, `post /v1/responses {"input":[`+reference+`,{"role":"user","content":"more"}],"model":"fitted"}`)
	first, second := s.play(`deep got`), s.play("wait 2s", `deep 529 {} .`, `gpt got`)
	const want = `{"input":[{"type":"message","role":"assistant","content":"[This earlier answer is no longer available.]"},{"role":"user","content":"more"}],"model":"gpt-5.5"}`
	if !strings.Contains(first, `"content":"hi"`) || second != want {
		t.Errorf("the first target gets %s, and the second %s", first, second)
	}
	s.wantIdle(t)
}
