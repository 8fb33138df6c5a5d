package filter

import (
	"runtime"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/llm"
)

// ReportPanic logs and counts a panic. The runtime's own errors hold no input; any other value might.
func ReportPanic(host Host, reason any) {
	line := journal.Line{Event: journal.Panic}
	if fault, isRuntime := reason.(runtime.Error); isRuntime {
		line.Reason = fault.Error()
	}
	metrics.Panics.Series(host).Record(1)
	host.Log(line.String())
}

// Recover must be deferred by every callback. After a panic it fails this call alone.
func (a *Attempt) Recover() {
	if reason := recover(); reason != nil {
		ReportPanic(a.worker.host, reason)
		a.abort()
	}
}

func (a *Attempt) abort() {
	defer func() { _ = recover() }() // the state that caused one panic may cause another
	committed, c := a.phase >= relaying, a.call
	involved := c != nil && (a.phase < flushing && a.phase != superseded)
	a.stop()
	if committed || c == nil {
		a.stream.Reset()
	} else {
		a.answer(c.problem(llm.Problem{Class: class.ServerError, Status: 500, Message: "internal error; see the gateway's log"}))
	}
	if involved {
		defer c.finish(metrics.Failed)
		a.endCancelled()
	}
}
