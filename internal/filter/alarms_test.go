package filter

import (
	"testing"
	"time"
)

func TestAnSDKsTimeout(t *testing.T) {
	const timeout = time.Minute
	sdk := [2]string{"x-stainless-read-timeout", "60"}
	t.Run("is_answered_before_it_fires", func(t *testing.T) {
		e := newEnvoy(t)
		s := e.post(chat, `{"model":"alone"}`, sdk)
		if e.pass(timeout - time.Second); s.answered != nil {
			t.Fatalf("a second early, the filter answered %+v", s.answered)
		}
		e.pass(800 * time.Millisecond)
		e.again(s).wantAnswer(t, 504)
	})
	t.Run("spares_a_stream_whose_model_is_thinking", func(t *testing.T) {
		e := newEnvoy(t)
		s := e.post(chat, `{"model":"alone","stream":true}`, sdk)
		s.respond(200, eventStream, false, ": thinking\n\n")
		for _, wait := range []time.Duration{timeout - time.Millisecond, 2 * timeout} {
			if e.pass(wait); s.phase != relaying {
				t.Fatalf("after %v it is in phase %d, with the answer %+v", wait, s.phase, s.answered)
			}
		}
	})
	t.Run("spares_an_upload", func(t *testing.T) {
		e := newEnvoy(t)
		s := e.post("/v1/files", "", sdk, [2]string{"content-type", "multipart/form-data"})
		if e.pass(2 * timeout); s.phase != sent {
			t.Errorf("it is in phase %d, with the answer %+v", s.phase, s.answered)
		}
	})
}
