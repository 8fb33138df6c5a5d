package launch

import (
	"bytes"
	"encoding/json"
	"strings"
	"sync"

	"github.com/outrigger-dev/outrigger/internal/core/journal"
)

// logFormat is Envoy's level and its message.
const logFormat = "%l: %v"

// output sorts Envoy's log into the module's journal and the rest. The rest is held back during the start, so
// that a start that fails is told in one piece.
type output struct {
	Options

	mu      sync.Mutex
	serving bool
	held    []string
}

func (o *output) take(text string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	line, isJournal := journalLine(text)
	switch {
	case isJournal && o.Journal != nil:
		o.Journal(line)
	case isJournal || text == "":
	case !o.serving:
		o.held = append(o.held, text)
	case o.Log != nil:
		o.Log(text)
	}
}

func journalLine(text string) (line journal.Line, ok bool) {
	start := strings.Index(text, journal.Start)
	return line, start >= 0 && json.Unmarshal([]byte(text[start:]), &line) == nil
}

// started passes on what was held back.
func (o *output) started() {
	o.mu.Lock()
	held := o.held
	o.serving, o.held = true, nil
	o.mu.Unlock()
	for _, text := range held {
		o.take(text)
	}
}

// startupLog returns what was held back, to follow an error.
func (o *output) startupLog() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return strings.Join(append([]string{""}, o.held...), "\n  envoy: ")
}

// lineWriter hands over each whole line that is written to it.
type lineWriter struct {
	each    func(string)
	partial []byte
}

func (w *lineWriter) Write(data []byte) (int, error) {
	rest := append(w.partial, data...) //nolint:gocritic // what is left of it goes back below
	for {
		line, after, whole := bytes.Cut(rest, []byte("\n"))
		if !whole {
			w.partial = rest
			return len(data), nil
		}
		w.each(string(line))
		rest = after
	}
}
