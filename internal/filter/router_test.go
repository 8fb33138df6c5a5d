package filter

import (
	"strings"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
)

func (s *script) want(command, want string) {
	s.t.Helper()
	if got := s.do(strings.Fields(command)); got != want {
		s.t.Fatalf("%s\n got %s\nwant %s", command, got, want)
	}
}

func TestAStreamThatBeginsAsItsRacerFailsWaitsForTheRetry(t *testing.T) {
	s := &script{t: t, fakeEnvoy: newEnvoy(t, testConfig)}
	s.want(`post chat/ {"model":"two","stream":true}`, "a is asked")
	s.want("wait 31s", "log raced, b is asked")
	s.provider("b", []string{"503", "{}", "."}) // the router gets no turn before the token
	s.want("a streams token", "client gets 200 a/two")
	s.want("a cuts", "client is cut off, log server_error give_up")
	s.wantIdle(t)
}

func TestALaggingWorkerWaitsLongerBeforeAStandby(t *testing.T) {
	s := &script{t: t, fakeEnvoy: newEnvoy(t, testConfig)}
	s.want(`post chat/ {"model":"two","stream":true}`, "a is asked")
	s.want("wait 3s", "")
	s.now = s.now.Add(1500 * time.Millisecond) // the tick is half a second late
	s.want("wait 0s", "")
	s.want("a streams token", "")
	s.want("wait 450ms", "client gets 200 a/two")
	s.wantIdle(t)
}

func TestAReplyThatOutgrowsWhatMayBeHeldDoesNotWaitForAStandby(t *testing.T) {
	s := &script{t: t, fakeEnvoy: newEnvoy(t, testConfig)}
	s.want("limits 4MiB 256MiB", "")
	s.do(strings.Fields(`post /v1/audio/speech {"model":"two"}`))
	s.want("wait 4.945s", "")
	s.want("a streams sound", "")
	s.want("a sends "+strings.Repeat("x", plan.MaxHeldReply), "client gets 200 a/two")
	s.wantIdle(t)
}
