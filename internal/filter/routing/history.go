package routing

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

// This file remembers which provider holds a conversation's history, and which parts of it a provider cannot read.
// Both only avoid a refused attempt: what is forgotten is found out again.

const (
	historySlots = 65536
	historyLife  = 24 * time.Hour
)

// note is a fingerprint in shared data.
type note = store.Plain[store.Fingerprint, struct{}]

func (t *Table) note(place store.Place) *store.Entry[*note] {
	return store.Open(t.Worker.Host, place, &note{Keep: func(*store.Fingerprint, clock.Instant) time.Duration { return historyLife }})
}

func (t *Table) readNote(place store.Place) store.Fingerprint {
	return t.note(place).Read(t.Worker.Now).State
}

func (t *Table) writeNote(place store.Place, value store.Fingerprint) {
	t.note(place).Update(t.Worker.Now, func(n *note) bool {
		n.State = value
		return true
	})
}

func issuerPlace(id string) store.Place {
	return store.Slot("issuer", historySlots, store.FingerprintOf(id))
}

// NoteIssuer remembers who answered, where a later request may refer to the reply by its id. Start is the reply's first bytes.
func NoteIssuer(c *Candidates, out *Outbound, start []byte) {
	r := c.request
	if len(c.Targets) == 1 || out.Exchange != nil || r.Endpoint.Kind != llm.Generate || (!r.Endpoint.Protocol.Spec().StoresReplies && !r.Summary.OpensThread) {
		return
	}
	_, rest, _ := bytes.Cut(start[:min(len(start), 1024)], []byte(`"id"`))
	if _, value, found := bytes.Cut(rest, []byte(":")); found {
		r.table.writeNote(issuerPlace(llm.Parse(value).Str), store.FingerprintOf(c.Targets[out.Target].Server.Name))
	}
}

// issuer returns the first target of the provider that issued the history that the request refers to, or -1.
func issuer(r *Request, route *Route) int {
	if r.Summary.HistoryID == "" || len(route.Targets) == 1 {
		return -1
	}
	name := r.table.readNote(issuerPlace(r.Summary.HistoryID))
	return slices.IndexFunc(route.Targets, func(t Target) bool { return store.FingerprintOf(t.Server.Name) == name })
}

var errSealed = errors.New("it refuses the history's reasoning, and there is none to leave out")

// sealDropper leaves out the reasoning that one provider has refused to read.
type sealDropper struct {
	table    *Table
	protocol llm.Sealer
	provider store.Fingerprint
}

// hasRefused reports whether the provider has lately refused any. Until then, no request is searched for seals.
func (d *sealDropper) hasRefused() bool {
	return d.table.readNote(store.Own("unsealed", d.provider)) != 0
}

// drop removes what the provider refused on an earlier turn: a history only grows, so that is everything up to the
// last seal of that turn. If it has just refused this very request, it removes all.
func (d *sealDropper) drop(request *llm.Object, justRefused bool) error {
	seals := d.protocol.Seals(request)
	switch {
	case len(seals) == 0 && justRefused:
		return errSealed
	case len(seals) == 0:
		return nil
	}
	conversation := store.Slot("seals", historySlots, d.provider.With(seals[0]))
	n := len(seals)
	if justRefused {
		d.table.writeNote(store.Own("unsealed", d.provider), 1)
		d.table.writeNote(conversation, store.FingerprintOf(seals[n-1]))
	} else if last := d.table.readNote(conversation); last == 0 {
		return nil
	} else {
		n = 1 + slices.IndexFunc(seals, func(seal string) bool { return store.FingerprintOf(seal) == last }) // 0 if it is gone
	}
	d.protocol.DropSeals(request, n)
	return nil
}
