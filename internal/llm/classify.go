package llm

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/llm/jsonscan"
	"github.com/outrigger-dev/outrigger/internal/llm/jsontree"
)

// Classifier says what one reply means. It holds what is known before the body comes.
type Classifier struct {
	Protocol Protocol
	Rules    []plan.ErrorRule // the provider's own
	Headers  header.List
	Now      time.Time
}

// Classify reads a whole reply. With a nil or compressed body, it goes by the status and the headers.
func (c Classifier) Classify(status int, body []byte) (Classification, Usage) {
	if c.Headers.Encoded() {
		body = nil
	}
	if status >= 400 {
		return c.classifyError(status, View(body)), Usage{}
	}
	if status != 200 || body == nil || expected(c.Protocol) == Anything {
		return Classification{Status: status}, Usage{}
	}
	text := trimStart(body)
	if len(text) == 0 {
		return c.classifyEmpty(len(body) > 0), Usage{}
	}
	answer := c.Protocol.ReadAnswer(Parse(text))
	if answer.Fault.Class != class.OK && jsontree.Valid(View(text)) {
		result := c.classifyFault(answer.Fault, unexplained)
		result.SDKReadable = c.Protocol.SDKReadable(Parse(text))
		return result, answer.Usage
	}
	closed, answers := scanAnswer(text)
	if flaw := c.flaw(text, closed); flaw != "" {
		return c.classifyFault(Fault{Class: class.ServerError}, flaw), Usage{}
	}
	if !answers && expected(c.Protocol) == Generation && !isEventStream(text) {
		// Some servers report an error in members of their own.
		return c.classifyFault(Fault{Class: class.ServerError, Error: View(text)}, "The provider's reply holds no answer."), answer.Usage
	}
	return Classification{Status: status}, answer.Usage
}

// ClassifyLarge reads a complete 200 that is too large to read whole, by its first and last few kilobytes.
func (c Classifier) ClassifyLarge(head, tail []byte) (Classification, Usage) {
	if c.Headers.Encoded() || expected(c.Protocol) == Anything {
		return Classification{Status: 200}, Usage{}
	}
	usage := TailUsage(c.Protocol, tail)
	if head = trimStart(head); len(head) == 0 { // keep-alives hide how it opens
		return Classification{Status: 200}, usage
	}
	end := bytes.TrimRight(tail, space)
	closed := len(end) == 0 || end[len(end)-1] == '}' && head[0] == '{' || end[len(end)-1] == ']' && head[0] == '['
	if flaw := c.flaw(head, closed); flaw != "" {
		return c.classifyFault(Fault{Class: class.ServerError}, flaw), usage
	}
	if expected(c.Protocol) == Generation {
		if fault := c.Protocol.ReadAnswer(Parse(head)).Fault.Or(LastEnding(View(tail))); fault.Class != class.OK {
			return c.classifyFault(fault, unexplained), usage
		}
	}
	return Classification{Status: 200}, usage
}

// TailUsage finds the usage in the last few kilobytes of a 200 that is too large to read whole.
func TailUsage(p Protocol, tail []byte) Usage {
	value, _ := lastValue(View(tail), `"`+p.Spec().UsageKey+`"`)
	return p.ReadUsage(gjson.Parse(value))
}

// flaw says why a 200 that opens with the given text cannot be an answer, or nothing if it can.
func (c Classifier) flaw(text []byte, closed bool) string {
	switch wantsJSON := expected(c.Protocol) <= Document; {
	case text[0] == '<' && (wantsJSON || strings.HasPrefix(c.Headers.Get("content-type"), "text/html")):
		return "The provider answered with a web page."
	case !wantsJSON || isEventStream(text):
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
		case "message": // as a string, it is an error's
			answers = answers || Parse(value).IsObject()
		case "status": // a response may be empty, or run in the background
			answers = answers || slices.Contains(answerStatuses, Parse(value).Str)
		case "request_id": // alone, it is the receipt of a deferred completion
			deferred = true
		}
	})
	return shape.Closed || shape.TooDeep, answers || shape.TooDeep || deferred && members == 1 || text[0] == '[' && Present(Parse(text))
}

// classifyError classifies a reply with an error status.
func (c Classifier) classifyError(status int, body string) Classification {
	var doc gjson.Result
	if jsontree.Valid(body) {
		doc = gjson.Parse(body)
	}
	e := readErrorBody(doc)
	if e.status = status; !doc.Exists() {
		e.takePage(c.Headers, body)
	}
	exception, _, _ := strings.Cut(c.Headers.Get("x-amzn-errortype"), ":")
	e.addCode(exception)
	result := c.apply(e, class.ServerError)
	result.SDKReadable = c.Protocol.SDKReadable(doc)
	return result
}

// classifyEmpty classifies a 200 that closed with nothing in it. Keep-alives show that the call waited in a queue.
func (c Classifier) classifyEmpty(keptAlive bool) Classification {
	if keptAlive {
		return c.classifyFault(Fault{Class: class.Timeout}, "The provider sent only keep-alives.")
	}
	return c.classifyFault(Fault{Class: class.ServerError}, "The provider's answer was empty.")
}

const unexplained = "The provider failed without saying why."

// classifyFault classifies a failure inside a 200. The message is for one that brings none.
func (c Classifier) classifyFault(fault Fault, message string) Classification {
	doc := gjson.Result{Type: gjson.String, Str: fault.Error}
	if jsontree.Valid(fault.Error) {
		doc = gjson.Parse(fault.Error)
	}
	result := c.apply(readErrorBody(doc), fault.Class)
	if fault.Reason != "" {
		result.Code = clip(fault.Reason, maxCode)
		message = "The provider ended the answer with " + result.Code + "."
	}
	result.Message = cmp.Or(result.Message, message)
	if result.Status == 0 {
		result.Status, _ = c.Protocol.Error(Problem{Class: result.Class})
	}
	return result
}

// apply runs the error rules, and reads the wait.
func (c Classifier) apply(e *errorBody, fallback class.Class) Classification {
	rule := e.rule(c.Rules, fallback)
	result := Classification{
		Class: rule.Class, Status: e.status, Message: e.message, Code: e.code, UnknownID: e.unknownID(rule.Class),
		RequestOnly: rule.About == plan.AboutRequest, KeyRefused: rule.About == plan.AboutKey, UnknownModel: rule.About == plan.AboutModel,
		NoRetry: c.Headers.Get("x-should-retry") == "false",
	}
	if result.Sealed = !rule.Class.Transient() && e.matches(foreignSeals); result.Sealed {
		result.UnknownID, result.UnknownModel = false, false
	}
	result.setWait(hints{c.Headers, replyClock{c.Headers.Get("date"), c.Now}, e})
	return result
}
