package llm

import (
	"cmp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/header"
)

// reply is the part of a reply that comes before its body.
type reply struct {
	format  Format
	headers header.List
	now     time.Time
}

// Judge says what a whole reply means. A nil body, like one that is compressed or is no whole JSON,
// leaves the status and the headers to speak. An empty body that is not nil fails a 200.
func Judge(f Format, status int, h header.List, body []byte, now time.Time) (Verdict, Usage) {
	if h.Encoded() {
		body = nil
	}
	r := reply{f, h, now}
	if status >= 400 {
		return r.judgeRefusal(status, View(body)), Usage{}
	}
	if _, isOpaque := f.(opaque); status != 200 || body == nil || isOpaque {
		return Verdict{Status: status}, Usage{}
	}
	text := skipSpace(View(body))
	if text == "" {
		return r.judgeSilence(len(body) > 0), Usage{}
	}
	doc := gjson.Parse(text)
	answer := f.ReadAnswer(doc)
	if answer.Fault.Class == class.OK || !valid(text) {
		return Verdict{Status: status}, answer.Usage
	}
	v := r.judgeFault(answer.Fault, unexplained)
	v.Shaped = f.Shaped(doc)
	return v, answer.Usage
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
	v := Verdict{Class: report.class(otherwise), Status: report.status, Message: report.message, Code: report.code}
	v.UnknownID = report.unknownID(v.Class)
	v.setWait(hints{r.headers, replyClock{r.headers.Get("date"), r.now}, report})
	return v
}
