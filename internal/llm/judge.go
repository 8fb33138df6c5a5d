package llm

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/llm/jsonscan"
)

// reply is the part of a reply that comes before its body.
type reply struct {
	format  Format
	headers header.List
	now     time.Time
}

// Judge says what a whole reply means. A nil body, like one that is compressed, leaves the status and the headers to speak.
func Judge(f Format, status int, h header.List, body []byte, now time.Time) (Verdict, Usage) {
	if h.Encoded() {
		body = nil
	}
	r := reply{f, h, now}
	if status >= 400 {
		return r.judgeRefusal(status, View(body)), Usage{}
	}
	if status != 200 || body == nil || expected(f) == anything {
		return Verdict{Status: status}, Usage{}
	}
	text := trimStart(body)
	if len(text) == 0 {
		return r.judgeSilence(len(body) > 0), Usage{}
	}
	doc := Parse(text)
	answer := f.ReadAnswer(doc)
	if answer.Fault.Class != class.OK && valid(View(text)) {
		v := r.judgeFault(answer.Fault, unexplained)
		v.Shaped = f.Shaped(doc)
		return v, answer.Usage
	}
	closed, answers := scanAnswer(text)
	if flaw := r.flaw(text, closed); flaw != "" {
		return r.judgeFault(Fault{Class: class.ServerError}, flaw), Usage{}
	}
	if closed && !answers && expected(f) == generation && !isEventStream(text) {
		// Some servers report an error in members of their own.
		return r.judgeFault(Fault{Class: class.ServerError, Error: View(text)}, "The provider's reply holds no answer."), answer.Usage
	}
	return Verdict{Status: status}, answer.Usage
}

// JudgeLarge judges a complete 200 that is too large to read whole, by its first and last few kilobytes.
func JudgeLarge(f Format, h header.List, head, tail []byte, now time.Time) (Verdict, Usage) {
	if h.Encoded() || expected(f) == anything {
		return Verdict{Status: 200}, Usage{}
	}
	r, usage := reply{f, h, now}, TailUsage(f, tail)
	if head = trimStart(head); len(head) == 0 { // keep-alives hide how it opens
		return Verdict{Status: 200}, usage
	}
	end := bytes.TrimRight(tail, space)
	closed := len(end) == 0 || end[len(end)-1] == '}' && head[0] == '{' || end[len(end)-1] == ']' && head[0] == '['
	if flaw := r.flaw(head, closed); flaw != "" {
		return r.judgeFault(Fault{Class: class.ServerError}, flaw), usage
	}
	if expected(f) == generation {
		if fault := f.ReadAnswer(Parse(head)).Fault.Or(LastEnding(View(tail))); fault.Class != class.OK {
			return r.judgeFault(fault, unexplained), usage
		}
	}
	return Verdict{Status: 200}, usage
}

// flaw says why a 200 that opens with the given text cannot be an answer, or nothing if it can.
func (r reply) flaw(text []byte, closed bool) string {
	switch {
	case text[0] == '<' && (expected(r.format) >= document || strings.HasPrefix(r.headers.Get("content-type"), "text/html")):
		return "The provider answered with a web page."
	case expected(r.format) < document || isEventStream(text):
		return ""
	case text[0] != '{' && text[0] != '[':
		return "The provider's answer is not JSON."
	case !closed:
		return "The provider's answer was cut short."
	}
	return ""
}

const space = " \t\r\n"

func trimStart(body []byte) []byte { return bytes.TrimLeft(body, space+"\ufeff") }

// isEventStream recognises events that came under another content type, which the SDKs read all the same.
func isEventStream(text []byte) bool {
	field, _, found := strings.Cut(View(text[:min(len(text), 8)]), ":")
	return found && isEventField(field)
}

var answerStatuses = []string{"completed", "incomplete", "queued", "in_progress", "requires_action", "requires_continuation"}

// scanAnswer reports whether JSON closes, and whether it holds an answer in any API's shape: relays mix them up.
func scanAnswer(text []byte) (closed, answers bool) {
	members, deferred := 0, false
	shape := jsonscan.Scan(text, func(m jsonscan.Member) {
		members++
		switch value := text[m.Start:m.End]; string(m.Key) {
		case "choices", "candidates", "content", "output", "outputs", "steps", "stop_reason":
			answers = answers || Present(Parse(value))
		case "status": // a response may be empty, or run in the background
			answers = answers || slices.Contains(answerStatuses, Parse(value).Str)
		case "request_id": // alone, it is the receipt of a deferred completion
			deferred = true
		}
	})
	return shape.Closed || shape.TooDeep, answers || deferred && members == 1 || text[0] == '[' && Present(Parse(text))
}

// TailUsage finds the usage in the last few kilobytes of a 200 that is too large to read whole.
func TailUsage(f Format, tail []byte) Usage {
	value, found := lastValue(View(tail), `"`+f.UsageKey()+`"`)
	if !found {
		return Usage{}
	}
	return f.ReadUsage(gjson.Parse(value))
}

// judgeRefusal judges a reply with an error status.
func (r reply) judgeRefusal(status int, body string) Verdict {
	var doc gjson.Result
	if valid(body) {
		doc = gjson.Parse(body)
	}
	report := readReport(doc)
	report.status = status
	if !doc.Exists() {
		report.takePage(r.headers, body)
	}
	exception, _, _ := strings.Cut(r.headers.Get("x-amzn-errortype"), ":")
	report.label(exception)
	v := r.verdict(report, class.ServerError)
	v.Shaped = r.format.Shaped(doc)
	return v
}

// judgeSilence judges a 200 that closed with nothing in it. Keep-alives show that the call waited in a queue.
func (r reply) judgeSilence(keptAlive bool) Verdict {
	if keptAlive {
		return r.judgeFault(Fault{Class: class.Timeout}, "The provider sent only keep-alives.")
	}
	return r.judgeFault(Fault{Class: class.ServerError}, "The provider's answer was empty.")
}

const unexplained = "The provider failed without saying why."

// judgeFault judges a failure inside a 200. The message is for one that brings none.
func (r reply) judgeFault(fault Fault, message string) Verdict {
	doc := gjson.Result{Type: gjson.String, Str: fault.Error}
	if valid(fault.Error) {
		doc = gjson.Parse(fault.Error)
	}
	v := r.verdict(readReport(doc), fault.Class)
	if fault.Reason != "" {
		v.Code = clip(fault.Reason, maxCode)
		message = "The provider ended the answer with " + v.Code + "."
	}
	v.Message = cmp.Or(v.Message, message)
	if v.Status == 0 {
		v.Status, _ = r.format.Error(Problem{Class: v.Class})
	}
	return v
}

func (r reply) verdict(report *report, otherwise class.Class) Verdict {
	c, about := report.meaning(otherwise)
	v := Verdict{Class: c, Status: report.status, Message: report.message, Code: report.code}
	v.RequestOnly, v.KeyRefused, v.UnknownModel = about == theRequest, about == theKey, about == theModel
	v.NoRetry = r.headers.Get("x-should-retry") == "false"
	v.UnknownID = report.unknownID(v.Class)
	v.setWait(hints{r.headers, replyClock{r.headers.Get("date"), r.now}, report})
	return v
}
