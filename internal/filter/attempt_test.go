package filter

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
)

const (
	chat    = "/v1/chat/completions"
	token   = "data: {\"choices\":[{\"index\":0,\"delta\":{\"content\":\"hi\"}}]}\n\n"
	stopped = "data: {\"choices\":[{\"index\":0,\"delta\":{},\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n"
)

func TestAPanicFailsItsOwnCallAndFreesWhatItHeld(t *testing.T) {
	for name, committed := range map[string]bool{"before_the_commit": false, "after_the_commit": true} {
		t.Run(name, func(t *testing.T) {
			e := newEnvoy(t)
			doomed, next := e.post(chat, `{"model":"slow","stream":true}`), e.post(chat, `{"model":"slow"}`)
			reads := 0
			doomed.trap = func() {
				if reads++; !committed || doomed.phase == relaying {
					panic("a secret prompt")
				}
			}
			doomed.respond(200, "text/event-stream", false, token, token, token)
			if committed != doomed.reset || (!committed && doomed.answered.status != 500) {
				t.Errorf("after %d reads: reset %v, answer %+v", reads, doomed.reset, doomed.answered)
			}
			doomed.Done()

			if e.pass(time.Second); !next.forwarded {
				t.Fatal("the call behind it never got the permit")
			}
			next.respond(200, "application/json", true, `{"choices":[{"message":{}}]}`)
			next.Done()
			e.wantIdle(t)
			if e.values[metrics.Panics.Packed()] != 1 || !slices.Equal(e.log, []string{`{"outrigger":"panic"}`}) {
				t.Errorf("the log is %q", e.log)
			}
		})
	}
}

func TestACallWhoseStateIsLost(t *testing.T) {
	for _, test := range []struct {
		name, path string
		pass       int
		sent       bool
	}{
		{"goes on if it is safe to repeat", chat, 4, true},
		{"stays within max_attempts", chat, 5, false},
		{"is not resent if it creates something", "/v1/batches", 2, false},
	} {
		s := newEnvoy(t).send("unknown", test.pass, test.path, `{"model":"alone"}`)
		if s.forwarded != test.sent || (!test.sent && s.answered.status != 502) {
			t.Errorf("%s: sent %v, answer %+v", test.name, s.forwarded, s.answered)
		}
	}
}

func TestACallWhoseStateIsLostKeepsAnAttemptForItsFallback(t *testing.T) {
	newEnvoy(t).send("unknown", 4, chat, `{"model":"held"}`).wantSentTo(t, hostMetered)
}

func TestACallWhoseNextAttemptNeverComesExpires(t *testing.T) {
	e := newEnvoy(t)
	s := e.post(chat, `{"model":"alone"}`)
	s.respond(503, "application/json", true, `{}`)
	s.Done()
	if s.answered.headers.Get(header.Retry) == "" || len(e.worker.calls) != 1 {
		t.Fatalf("answer %+v, with %d calls kept", s.answered, len(e.worker.calls))
	}
	e.pass(restTime)
	e.wantIdle(t)
	if len(e.log) != 1 || !strings.Contains(e.log[0], `"next":"cancelled"`) {
		t.Errorf("the log is %q", e.log)
	}
}

func TestWaitingCallsAreBounded(t *testing.T) {
	e := newEnvoy(t)
	var streams []*fakeStream
	for range 1 + MaxWaiting + 1 {
		streams = append(streams, e.post(chat, `{"model":"slow"}`))
	}
	if last := streams[MaxWaiting]; last.answered != nil {
		t.Errorf("the last call that fits got %+v", last.answered)
	}
	streams[MaxWaiting+1].wantAnswer(t, 429)
	for _, s := range streams {
		s.Done()
	}
	e.wantIdle(t)
}

func TestHangingUpCountsAgainstAProviderOnlyAfterLongSilence(t *testing.T) {
	for silence, opens := range map[time.Duration]bool{19 * time.Second: false, 20 * time.Second: true} {
		e := newEnvoy(t)
		for range 5 {
			s := e.post(chat, `{"model":"alone"}`)
			e.pass(silence)
			s.Done()
		}
		if opened := slices.Contains(e.log, `{"outrigger":"breaker_opened","target":"a/alone"}`); opened != opens {
			t.Errorf("five callers hung up after %v, and the log is %q", silence, e.log)
		}
	}
}

func TestNoTimerCutsAFlowingStream(t *testing.T) {
	e := newEnvoy(t)
	s := e.post(chat, `{"model":"alone","stream":true}`)
	s.respond(200, "text/event-stream", false, token)
	for range 60 {
		e.pass(4 * time.Minute)
		s.bodies[Response] = []byte(token)
		s.ResponseBody(len(token), false)
	}
	if s.reset || len(e.log) > 0 {
		t.Fatalf("it was cut within four hours: %q", e.log)
	}
	if e.pass(5*time.Minute + 2*time.Second); !s.reset {
		t.Error("it outlasted timeouts.idle")
	}
	s.Done()
	e.wantIdle(t)
}

func TestARequestThatNeverArrivesIsEnded(t *testing.T) {
	e, s := newEnvoy(t), &fakeStream{}
	s.headers[Request] = header.List{{":method", "POST"}, {":path", chat}, {":authority", "localhost"}, {"content-length", "1000"}}
	s.Attempt = e.gateway.NewAttempt(s)
	s.RequestHeaders(false)
	e.pass(15 * time.Minute)
	s.wantAnswer(t, 408)
	s.Done()
	e.wantIdle(t)
}

// Whatever a client and its providers send, a call ends within its attempts, with no panic and nothing left behind.
func FuzzCall(f *testing.F) {
	const turn = `"messages":[{"role":"user","content":"hi"}]}`
	f.Add(chat, `{"model":"m","stream":true,`+turn, 200, "text/event-stream", token+stopped, 9)
	f.Add(chat, `{"model":"m","max_tokens":null,"stream_options":{},`+turn, 429, "application/json", `{"error":{"code":"insufficient_quota"}}`, 5)
	f.Add("/v1/messages", `{"model":"m","stream":true,"max_tokens":5,`+turn, 200, "text/event-stream", "event: error\ndata: {}\n\n", 3)
	f.Add("/v1/responses", `{"previous_response_id":"x","model":"m"}`, 404, "application/json", `{"error":{"message":"no"}}`, 1)
	f.Add("/v1beta/models/m:streamGenerateContent?key=k", `[[[`, 200, "text/html", "<html>", 2)
	f.Fuzz(func(t *testing.T, path, body string, status int, contentType, reply string, cut int) {
		if status < 200 || status > 599 || cut < 0 || cut > len(reply) {
			return
		}
		e, sent := newEnvoy(t), 0
		for pass, again := 1, true; again; pass++ {
			s := e.send("call", pass, "/"+strings.TrimPrefix(path, "/"), body)
			if !s.forwarded {
				e.pass(time.Minute)
			}
			if s.forwarded {
				sent++
				s.respond(status, contentType, true, reply[:cut], reply[cut:])
				e.pass(0)
			}
			s.Done()
			again = s.answered != nil && s.answered.headers.Get(header.Retry) != ""
			if sent > 4 || pass > 5 {
				t.Fatalf("%d attempts in %d passes", sent, pass)
			}
		}
		e.wantIdle(t)
		if e.values[metrics.Panics.Packed()] > 0 {
			t.Errorf("the log is %q", e.log)
		}
	})
}
