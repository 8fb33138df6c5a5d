package filter

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/filter/worker"
	"github.com/outrigger-dev/outrigger/internal/llm"
)

// callLog tells what happens to a call: to the operator in the log, and to the client in header.Trail.
type callLog struct {
	worker           *worker.Worker
	requestID, route string

	trail        []trailStep    // from the first failure on
	pending      *journal.Line  // a failed attempt, waiting to be logged with what comes next
	outcomes     map[int]string // what last became of each target, in its provider's words
	skipReason   string         // why the first target that was passed over could not take the request
	waitingSince clock.Instant  // zero unless the call waits
}

type trailStep struct {
	target string
	result string        // a class, or why the target was passed over
	wait   time.Duration // until the next attempt
}

func (l *callLog) event(event journal.Event, target, to, reason string) {
	l.worker.Log(journal.Line{Event: event, RequestID: l.requestID, Route: l.route, Target: target, To: to, Reason: reason})
}

func (l *callLog) noteOutcome(index int, outcome string) {
	if l.outcomes == nil {
		l.outcomes = map[int]string{}
	}
	l.outcomes[index] = outcome
}

// skipped notes a target that the call leaves alone for its state. That has a line of its own in the log, once.
func (l *callLog) skipped(index int, target, state string) {
	l.noteOutcome(index, "not tried: "+state)
	l.trail = append(l.trail, trailStep{target: target, result: "skipped: " + state})
}

func (l *callLog) passedOver(index int, target, reason string) {
	l.noteOutcome(index, "passed over: "+reason)
	l.skipReason = cmp.Or(l.skipReason, reason)
	l.trail = append(l.trail, trailStep{target: target, result: "passed over: " + reason})
	l.event(journal.PassedOver, target, "", reason)
}

// failed notes a failed attempt. Its line holds nothing of the provider's message, which may quote a prompt.
func (l *callLog) failed(index int, target string, attempt, status int, v llm.Classification) {
	l.noteOutcome(index, v.Class.String()+": "+v.Problem().Message)
	l.next(journal.Race, "", nil) // a rival's line may still be pending
	l.trail = append(l.trail, trailStep{target: target, result: v.Class.String()})
	l.pending = &journal.Line{
		Event: journal.AttemptFailed, RequestID: l.requestID, Route: l.route, Target: target,
		Attempt: attempt, Status: status, Class: v.Class.String(), Wait: header.Text(v.WaitText, 64),
	}
	switch {
	case v.Class == class.Connection && status == 0:
		l.pending.Reason = strings.TrimPrefix(v.Message, connectionFailed)
	case v.Class == class.Unavailable && v.UnknownModel:
		l.pending.Reason = "the provider does not know the target's model"
	case v.KeyRefused:
		l.pending.Reason = "the provider refuses the key"
	case v.Class == class.Unavailable:
		l.pending.Reason = "the provider refuses the gateway"
	}
}

// next logs the latest failed attempt, if that is still to do, now that it is known what follows it.
func (l *callLog) next(next journal.Next, to string, delayMS *int64) {
	if line := l.pending; line != nil {
		line.Next, line.To, line.DelayMS, l.pending = next, to, delayMS, nil
		l.worker.Log(*line)
	}
}

// decided notes that the call goes to a target, after a delay.
func (l *callLog) decided(target string, delay time.Duration, waits bool) {
	if waits {
		l.waitingSince = cmp.Or(l.waitingSince, l.worker.Now)
	}
	if l.pending != nil && l.pending.Target == target {
		l.next(journal.Retry, target, new(delay.Milliseconds()))
	} else if l.pending != nil {
		l.next(journal.Fallback, target, new(delay.Milliseconds()))
	}
}

// endWait returns how long the call has waited for the attempt that now leaves.
func (l *callLog) endWait() (waited time.Duration) {
	if l.waitingSince != 0 {
		waited, l.waitingSince = l.worker.Now.Sub(l.waitingSince), 0
		if len(l.trail) > 0 {
			l.trail[len(l.trail)-1].wait = waited
		}
	}
	return waited
}

// lastStep ends the trail, if there is one, with the attempt that commits.
func (l *callLog) lastStep(target string, result class.Class) {
	if len(l.trail) > 0 {
		l.trail = append(l.trail, trailStep{target: target, result: result.String()})
	}
}

// trailText returns the steps as in "a/m; overloaded; wait=312ms, b/m; ok".
func (l *callLog) trailText() string {
	steps := make([]string, len(l.trail))
	for i, s := range l.trail {
		if steps[i] = s.target + "; " + s.result; s.wait > 0 {
			steps[i] += "; wait=" + strconv.FormatInt(s.wait.Milliseconds(), 10) + "ms"
		}
	}
	return header.Text(strings.Join(steps, ", "), 4096)
}
