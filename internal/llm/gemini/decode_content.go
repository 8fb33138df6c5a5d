package gemini

import (
	"encoding/base64"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/outrigger-dev/outrigger/internal/core/task"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/jsontree"
)

// roles has those under which older SDKs send a function's result.
var roles = map[string]llm.Role{"": llm.User, "user": llm.User, "function": llm.User, "tool": llm.User, "model": llm.Assistant}

func (d *decoder) content(content jsontree.Value) {
	name := d.Object("content", content).Get("role").Str()
	role, known := roles[strings.ToLower(name)]
	d.Allow(known, "role", name)
	parts := d.parts(content.Get("parts"), role)

	// Python's chat sessions keep each chunk of a stream as a turn of its own.
	if last := &d.Messages[len(d.Messages)-1]; role == llm.Assistant && last.Role == role {
		last.Parts = append(last.Parts, parts...)
	} else {
		d.Messages = append(d.Messages, llm.Message{Role: role, Parts: parts})
	}
}

func (d *decoder) parts(list jsontree.Value, role llm.Role) (parts []llm.Part) {
	for part := range d.list("parts", list) {
		if part.Get("thought").Bool() {
			continue // a summary of the model's thinking, which was no part of its answer
		}
		for name, v := range d.fields("part", part) {
			switch {
			case name == "text" && role == llm.Assistant:
				parts = append(parts, llm.Part{Text: d.Text(name, v)})
			case name == "text":
				parts = llm.AppendText(parts, d.Text(name, v))
			case name == "functionCall" && role == llm.Assistant:
				parts = append(parts, d.call(v))
			case name == "functionResponse" && role == llm.User:
				parts = append(parts, d.result(v))
			default:
				parts = d.media(parts, name, v)
			}
		}
	}
	return parts
}

// joinTexts makes one text of each run of them, since a stream's chunks end anywhere, and drops those that are blank.
func joinTexts(parts []llm.Part) (joined []llm.Part) {
	if !slices.ContainsFunc(parts, llm.Part.IsText) {
		return parts
	}
	var run llm.Buffer
	for _, p := range parts {
		if p.IsText() {
			run.Long(string(p.Text))
			continue
		}
		joined, run = append(llm.AppendText(joined, llm.Text(llm.View(run))), p), nil
	}
	return llm.AppendText(joined, llm.Text(llm.View(run)))
}

func (d *decoder) media(parts []llm.Part, name string, v jsontree.Value) []llm.Part {
	switch name {
	case "inlineData":
		return d.inline(parts, strings.ToLower(member(v, "mimeType", "mime_type").Str()), d.Text(name, v.Get("data")))
	case "fileData":
		return append(parts, d.linked(strings.ToLower(member(v, "mimeType", "mime_type").Str()), member(v, "fileUri", "file_uri")))
	case "thought", "thoughtSignature", "mediaResolution", "partMetadata":
	default:
		d.Allow(false, "part", name)
	}
	return parts
}

func (d *decoder) linked(mediaType string, uri jsontree.Value) llm.Part {
	switch public := strings.HasPrefix(uri.Str(), "http") && !StoredFile(uri.Str()); {
	case public && strings.HasPrefix(mediaType, "image/"):
		return llm.Part{Kind: llm.ImageURLPart, Text: llm.TextIn(uri)}
	case public && mediaType == "application/pdf":
		return llm.Part{Kind: llm.PDFURLPart, Text: llm.TextIn(uri)}
	}
	d.Refuse("fileData other than an image or a PDF at a public URL has no equivalent")
	return llm.Part{}
}

// standardAlphabet undoes the URL-safe base64 that Google's Python SDK sends, which other vendors reject.
var standardAlphabet = strings.NewReplacer("-", "+", "_", "/")

// standardBase64 returns base64 in the standard alphabet, on one line, and padded.
func standardBase64(data llm.Text) llm.Text {
	text := data.Decode()
	escaped := len(text) != len(data)
	out := make(llm.Buffer, 0, len(text)+3)
	for chunk := range task.Chunks(text) {
		if escaped && strings.ContainsAny(chunk, "\r\n") {
			chunk = strings.Join(strings.Fields(chunk), "")
		}
		out.Raw(standardAlphabet.Replace(chunk))
	}
	if out.Raw("==="[:-len(out)&3]); escaped {
		return llm.Escape(llm.View(out))
	}
	return llm.Text(llm.View(out))
}

func (d *decoder) inline(parts []llm.Part, mediaType string, data llm.Text) []llm.Part {
	encoded := standardBase64(data)
	if strings.HasPrefix(mediaType, "text/") || mediaType == "application/json" {
		text, err := base64.StdEncoding.DecodeString(string(encoded))
		d.Expect(err == nil && utf8.Valid(text), "inline text")
		return llm.AppendText(parts, llm.Escape(llm.View(text)))
	}
	p := d.Media(llm.Escape("data:" + mediaType + ";base64,"))
	p.Text = encoded
	return append(parts, p)
}

func (d *decoder) call(v jsontree.Value) llm.Part {
	call := &llm.Call{ToolName: llm.ToolName{Name: v.Get("name").Str()}, ID: v.Get("id").Str(), Input: "{}"}
	if args := v.Get("args"); args.Given() {
		call.Input = d.Object("functionCall args", args).Raw()
	}
	d.calls.add(call)
	return llm.Part{Kind: llm.CallPart, Call: call}
}

// result reads a function's response. By Google's convention, that has its text under "output" or "error".
func (d *decoder) result(v jsontree.Value) llm.Part {
	response := v.Get("response")
	result := llm.Part{Kind: llm.ResultPart, Call: &llm.Call{ID: d.calls.answer(v.Get("id").Str(), v.Get("name").Str())}}
	result.Failed = response.Get("error").Present()
	members := 0
	for range response.Members() {
		members++
	}
	only := member(response, "output", "error")
	text := llm.TextIn(only)
	if members != 1 || !only.IsString() {
		text = llm.Escape(response.Raw())
	}
	result.Content = llm.AppendText(nil, text)
	for part := range d.list("parts", v.Get("parts")) {
		for name, media := range d.fields("part", part) {
			result.Content = d.media(result.Content, name, media)
		}
	}
	return result
}

// callIndex ties results to calls. Either may lack an id, and is then matched by name and order.
type callIndex struct {
	byID, byName map[string][]*llm.Call
	answered     map[*llm.Call]bool
	count, open  int // of all calls, and of those that are unanswered
}

// add notes a call. One with no id gets one that stays the same as the conversation grows.
func (x *callIndex) add(call *llm.Call) {
	if x.count++; x.count == 1 {
		x.byID, x.byName, x.answered = map[string][]*llm.Call{}, map[string][]*llm.Call{}, map[*llm.Call]bool{}
	}
	if x.open++; call.ID == "" {
		call.ID = "#" + strconv.Itoa(x.count)
	}
	x.byID[call.ID], x.byName[call.Name] = append(x.byID[call.ID], call), append(x.byName[call.Name], call)
}

// answer returns the id of the call that a result is for, or nothing if there is none.
func (x *callIndex) answer(id, name string) string {
	call := x.next(x.byID, id)
	if call == nil {
		call = x.next(x.byName, name)
	}
	if call == nil {
		return ""
	}
	x.answered[call] = true
	if x.open--; x.open == 0 { // so that they do not grow with the conversation
		clear(x.byID)
		clear(x.byName)
		clear(x.answered)
	}
	return call.ID
}

// next takes the first unanswered call from a queue.
func (x *callIndex) next(queues map[string][]*llm.Call, key string) *llm.Call {
	for i, call := range queues[key] {
		if !x.answered[call] {
			queues[key] = queues[key][i+1:]
			return call
		}
	}
	delete(queues, key)
	return nil
}
