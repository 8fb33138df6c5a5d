package worker

import (
	"runtime"
	"slices"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/task"
)

const (
	// SliceTime is how long one callback works on a large request.
	SliceTime = 8 * time.Millisecond
	// sliceGap is Envoy's shortest tick. A nudge would come sooner, but before Envoy has looked at its sockets.
	sliceGap = time.Millisecond
)

// Lane lets a worker's long jobs run in slices, one job at a time. A job holds several times its request while it is
// suspended, so all at once could fill the VM, and would end no sooner.
type Lane struct {
	timers *Timers
	line   []*Job // the first has the lane
}

// Job is one call's use of the lane. Once it has the lane, it keeps that from task to task until it leaves.
type Job struct {
	// Wake asks for Lane.Resume at the given time.
	Wake func(at clock.Instant)

	task   *task.Task // nil unless it has work left
	inLine bool
}

// Pending reports whether the job has work left.
func (j *Job) Pending() bool { return j.task != nil }

// Len returns how many jobs have the lane or wait for it.
func (l *Lane) Len() int { return len(l.line) }

// Holds reports whether a job has the lane.
func (l *Lane) Holds(j *Job) bool { return j.inLine && l.line[0] == j }

// Start gives work to a job that is not Pending, and is otherwise Resume.
func (l *Lane) Start(j *Job, work func()) (done bool) {
	if j.task = task.New(work); !j.inLine {
		j.inLine, l.line = true, append(l.line, j)
	}
	return l.Resume(j)
}

// Resume runs a job's work for the rest of this callback's slice, if it has the lane. If any is left, Wake follows.
func (l *Lane) Resume(j *Job) (done bool) {
	if !l.Holds(j) {
		return false
	}
	host, end := l.timers.host, l.timers.Now.Add(SliceTime)
	if done = j.task.Run(func() bool { return host.Now() >= end }); done {
		j.task = nil
	} else {
		l.wakeFirst()
	}
	return done
}

// Leave cancels what is left of a job's work, and makes way for the next. It may be called again.
func (l *Lane) Leave(j *Job) {
	if !j.inLine {
		return
	}
	if j.Pending() {
		j.task.Cancel()
	}
	held := l.Holds(j)
	j.task, j.inLine, l.line = nil, false, slices.DeleteFunc(l.line, func(other *Job) bool { return other == j })
	if held && len(l.line) > 0 {
		l.wakeFirst()
	}
}

func (l *Lane) wakeFirst() {
	runtime.Gosched() // after the tick, the collector's turn would use up the gap
	l.timers.ReadClock()
	l.line[0].Wake(l.timers.Now.Add(sliceGap))
}
