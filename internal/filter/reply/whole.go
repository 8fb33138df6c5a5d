package reply

import (
	"bytes"
	"errors"
	"strconv"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/relay"
)

const (
	maxRead  = 1 << 20 // of a longer answer, only the two ends are read
	edgeSize = 8 << 10
)

// whole holds a reply that is one document until it has ended.
type whole struct{ *Reply }

func (w whole) read(size int, end bool) Step {
	w.Size = size
	switch {
	case w.Status >= 400 && (end || size >= MaxError):
		return w.flush()
	case end && (size <= maxRead || w.Outbound.Exchange != nil):
		return w.classify(w.buffer.Read(0, size))
	case end:
		head := bytes.Clone(w.buffer.Read(0, edgeSize))
		w.Result, w.usage = w.ClassifyLarge(head, w.buffer.Read(size-edgeSize, size))
		return w.decide(nil)
	case size > maxHeld:
		return w.flush()
	case w.Request.Endpoint.Streams && w.Status == 200 && !w.HoldToEnd && w.Request.Endpoint.ArrayAnswers(w.buffer.Read(0, min(size, edgeSize))):
		return w.flush()
	}
	return Step{}
}

func (w whole) flush() Step {
	if w.Status >= 400 {
		return w.classify(w.buffer.Read(0, min(w.Size, MaxError)))
	}
	return w.classify(nil)
}

// classify decides on the reply. With a nil body it goes by the status and the headers.
func (w whole) classify(body []byte) Step {
	w.Result, w.usage = w.Classify(w.Status, body)
	if w.Status/100 == 3 && w.Fallback { // an SDK would follow it, with the client's key
		w.Result = llm.Classification{Class: class.NotFound, Status: 502, Message: "The provider answered with a redirect."}
	}
	return w.decide(body)
}

func (w whole) decide(body []byte) Step {
	step := Step{Action: Forward, Body: body, Progress: true}
	if e := &w.Request.Endpoint; w.Status == 200 && e.HasLink() && !w.Outbound.ClientHasKey {
		step.Body, step.Changed = e.RelativeLink(body)
	}
	if w.Outbound.Exchange != nil && w.Status < 400 && (w.Result.Class == class.OK || w.RefusedInProse()) {
		translated, err := w.translate(body)
		if err != nil {
			w.Result = relay.Untranslatable(err)
			return Step{Action: Fail}
		}
		step.Body, step.Changed = translated, true
	}
	if w.Result.Class != class.OK {
		redacted := w.Redact(step.Body)
		step.Body, step.Changed = redacted, step.Changed || (len(redacted) != len(step.Body) && w.Ended && w.Size <= MaxError)
	}
	if step.Changed {
		w.Headers.Set("content-length", strconv.Itoa(len(step.Body)))
	}
	if w.failed() {
		step.Action, step.Deliverable = Fail, w.Outbound.Exchange == nil
	} else if w.Record && w.Ended && w.Status == 200 {
		w.recorded = step.Body
	}
	return step
}

var errUnread = errors.New("it is compressed, too large, or not the answer that was asked for")

func (w whole) translate(body []byte) ([]byte, error) {
	if body == nil || w.Request.Streams {
		return nil, errUnread
	}
	w.Headers.Set("content-type", "application/json")
	return w.Outbound.Exchange.Reply(body, w.Now)
}
