package filter

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strconv"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/relay"
)

func (a *Attempt) classifier() llm.Classifier {
	return llm.Classifier{Protocol: a.protocol, Rules: a.call.route.Targets[a.target].Server.Errors, Headers: a.replyHeaders, Now: a.worker.date()}
}

// judge decides on a reply that is no stream. Body is nil if it was not read.
func (a *Attempt) judge(body []byte, end bool) Flow {
	verdict, usage := a.classifier().Classify(a.status, body)
	if body == nil && end && a.held > 0 && a.status == 200 {
		head := bytes.Clone(a.read(0, min(a.held, tailSize)))
		verdict, usage = a.classifier().ClassifyLarge(head, a.read(max(0, a.held-tailSize), a.held))
	}
	if a.status/100 == 3 && a.call.route.Targets[a.target].Stage > 0 { // an SDK would follow it, with the client's key
		verdict = llm.Classification{Class: class.NotFound, Status: 502, Message: "The provider answered with a redirect."}
	}
	a.usage = usage
	changed := false
	if a.status == 200 && a.call.endpoint.HasLink() && !a.clientHoldsKey() {
		body, changed = a.call.endpoint.RelativeLink(body)
	}
	if a.exchange != nil && a.status < 400 && (verdict.Class == class.OK || a.refusedInProse(verdict)) {
		var err error
		if body, err = a.translateWhole(body); err != nil {
			return a.fail(relay.Untranslatable(err))
		}
		changed = true
	}
	if verdict.Class != class.OK {
		if flow, final := a.failOrKeep(verdict, body); !final {
			return flow
		}
		if redacted := a.redact(body); len(redacted) != len(body) && end && a.held <= maxError {
			body, changed = redacted, true
		}
	}
	return a.commitWhole(verdict, body, changed, end)
}

// commitWhole commits a reply that is no stream. If changed, body takes the place of what Envoy holds.
func (a *Attempt) commitWhole(verdict llm.Classification, body []byte, changed, end bool) Flow {
	if changed {
		a.stream.Splice(Response, a.held, body)
		a.replyHeaders.Set("content-length", strconv.Itoa(len(body)))
	}
	a.verdict = verdict
	a.commit(passing, verdict.Class)
	if a.call.cacheKey != nil && end && verdict.Class == class.OK && a.status == 200 && json.Valid(body) {
		a.remember(body)
	}
	if a.ended = end || a.status == 101; a.ended { // a WebSocket holds no permit, and Envoy alone times it
		a.endCommitted(false)
	} else {
		a.hear()
		a.idleAlarm()
	}
	return Continue
}

// clientHoldsKey reports whether the client could as well call the target itself.
func (a *Attempt) clientHoldsKey() bool {
	return a.call.sendsClientKey(a.target) && !slices.ContainsFunc(a.call.credentials.Keys, a.call.guard.Owns)
}

var errUnread = errors.New("it is compressed, too large, or not the answer that was asked for")

func (a *Attempt) translateWhole(body []byte) ([]byte, error) {
	if body == nil || a.call.streams {
		return nil, errUnread
	}
	a.replyHeaders.Set("content-type", "application/json")
	return a.exchange.Reply(body, a.worker.date())
}

// passOn lets the next bytes of a committed reply go by unread.
func (a *Attempt) passOn(size int, end bool) Flow {
	a.progressAt = a.worker.now
	a.held += size
	a.passed += size
	if a.ended = end; end {
		a.endCommitted(false)
	}
	return Continue
}
