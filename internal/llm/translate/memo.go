package translate

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"unsafe"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/jsontree"
)

var errNoObject = errors.New("body is not a JSON object")

// Memo translates one request for any number of attempts. It reads the body and translates its turns once for each
// format and plan.TurnRules. Only the rest, which names the model and is small, is written for each attempt.
// It holds no reference to the body. The zero Memo is empty.
type Memo struct {
	translations []*translation
	size         int
}

// translation is the part of the work that targets share.
type translation struct {
	to    llm.Protocol
	rules plan.TurnRules
	asks  demands // those that its instructions state
	drop  []string
	keys  []string // of the body's members, which tell whether another list of drops comes to the same

	err     error // why it is refused
	decoded bool  // if not, every target is refused alike
	turns   []byte
	rest    llm.Request // not yet fitted
	names   names
}

// Request translates a request whose depth has been checked, less the top-level members in drop, and returns the Exchange
// that translates its reply. It calls body only if it has to. The turns that it returns are shared, and must not be changed.
// An error is the reason to pass the target over: it is short and never quotes a prompt.
func (m *Memo) Request(body func() []byte, to Target, drop ...string) (Body, *Exchange, error) {
	client, decodes := to.From.(llm.ClientCodec)
	target, encodes := to.To.(llm.TargetCodec)
	switch {
	case !decodes:
		return Body{}, nil, errors.New("no translation from " + string(to.From.Spec().API))
	case !encodes:
		return Body{}, nil, errors.New("no translation to " + string(to.To.Spec().API))
	}
	i := slices.IndexFunc(m.translations, func(t *translation) bool { return t.serves(&to, drop) })
	if i < 0 {
		t := &translation{to: to.To, rules: to.Dialect.Turns(), drop: drop}
		t.err = t.fill(body(), client, target, &to)
		i, m.translations, m.size = len(m.translations), append(m.translations, t), m.size+t.size()
	}
	return m.translations[i].finish(client, target, &to)
}

// Size returns about how many bytes the memo holds.
func (m *Memo) Size() int { return m.size }

func (t *translation) serves(to *Target, drop []string) bool {
	differs := func(key string) bool { return slices.Contains(t.drop, key) != slices.Contains(drop, key) }
	alike := !t.decoded || (t.to == to.To && t.rules == to.Dialect.Turns() && t.asks == demandsOn(to, &t.rest))
	return alike && !slices.ContainsFunc(t.keys, differs)
}

// fill decodes the body, and fits and encodes its turns.
func (t *translation) fill(body []byte, client llm.ClientCodec, target llm.TargetCodec, to *Target) error {
	root, err := jsontree.Parse(llm.View(body))
	if errors.Is(err, jsontree.ErrTooMany) {
		return err
	} else if !root.IsObject() {
		return errNoObject
	}
	for key := range new(llm.Decoder).Fields(root) {
		t.keys = append(t.keys, strings.Clone(key))
	}
	// This comes first because the collector marks in proportion to what is allocated, with no checkpoint, and decoded
	// messages are much to mark. It is larger than the body because tool arguments grow when they become strings.
	turns := make(llm.Buffer, 0, len(body)+len(body)/8+256)
	t.names = names{ids: idSet{}, tools: map[string]llm.ToolName{}}
	f := turnFitter{to: t.to, rules: t.rules, ids: idSet{}, unanswered: map[string][]*llm.Call{}}
	f.syntax, f.names, f.Drop, f.Stream = t.to.Spec().Syntax, &t.names, t.drop, to.Streams
	client.DecodeRequest(&f.Decoder, root)
	t.decoded, f.Length = f.Err == nil, len(f.Messages)
	asks := demandsOn(to, &f.Request)
	if f.messages(asks.instructions(f.Schema)); f.Err != nil {
		return f.Err
	}
	if instructions := target.EncodeTurns(&turns, f.Messages, t.rules); instructions != nil {
		f.Instructions = llm.View(*new(llm.Buffer).Paragraphs("", instructions))
	}
	t.turns, t.rest, t.asks = turns, f.WithoutMessages(), asks
	return nil
}

// finish fits and encodes the rest for one attempt.
func (t *translation) finish(client llm.ClientCodec, target llm.TargetCodec, to *Target) (Body, *Exchange, error) {
	if t.err != nil {
		return Body{}, nil, t.err
	}
	x := &Exchange{decoder: target, syntax: to.From.Spec().Syntax, names: names{maps.Clone(t.names.ids), maps.Clone(t.names.tools)}}
	x.reply = llm.Reply{Model: llm.Escape(to.Model), Nonce: to.Nonce}
	x.encoder = client.NewReplyEncoder(&t.rest, &x.reply)
	f := restFitter{fitter: fitter{syntax: to.To.Spec().Syntax, names: &x.names}, to: to, asks: t.asks, exchange: x}
	f.Request = t.rest
	f.Tools, f.Stops = slices.Clone(f.Tools), slices.Clone(f.Stops) // fitting changes them in place
	if f.fit(); f.Err != nil {
		return Body{}, nil, f.Err
	}
	rest := make(llm.Buffer, 0, t.restSize())
	if err := target.EncodeRequest(&rest, &f.Request, &to.Dialect); err != nil {
		return Body{}, nil, err
	}
	return Body{Rest: rest, Turns: t.turns}, x, nil
}

// restSize returns about how many bytes the rest takes, in either form.
func (t *translation) restSize() int {
	const options = 512
	r := &t.rest
	size := options + len(r.Instructions) + len(r.Schema.Raw) + len(r.User) + len(r.Effort) + len(r.Temperature.Raw) + len(r.TopP.Raw)
	for i := range r.Tools {
		tool := &r.Tools[i]
		size += int(unsafe.Sizeof(*tool)) + len(tool.Namespace) + len(tool.Name) + len(tool.Description) + len(tool.Schema.Raw)
	}
	for _, stop := range r.Stops {
		size += entrySize + len(stop)
	}
	return size + len(r.ToolChoice.Tool.Namespace) + len(r.ToolChoice.Tool.Name)
}

// entrySize is about what an entry of a map or a list takes, apart from its strings.
const entrySize = 40

func (t *translation) size() int {
	size := cap(t.turns) + t.restSize() + entrySize*len(t.names.ids)
	for _, key := range t.keys {
		size += entrySize + len(key)
	}
	for alias, tool := range t.names.tools {
		size += 2*entrySize + len(alias) + len(tool.Namespace) + len(tool.Name)
	}
	return size
}
