// Package secret gives the module the present value of each key, password and token.
//
// A variable is read once. Any other secret can change while Envoy runs, and must not show in Envoy's configuration.
// So each second one worker fetches those from plan.SecretsCluster, and leaves them in shared data for all.
package secret

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

const (
	fetchEvery = time.Second            // by one of the workers
	readEvery  = 250 * time.Millisecond // by each, from shared data
	// setAside is how long the previous key stands in for a new one that was refused.
	setAside = 2 * time.Second
	keep     = 10 * 365 * 24 * time.Hour
)

// Host is what the secrets need of Envoy.
type Host interface {
	store.Shared
	Getenv(name string) string
	// Post later calls done with the body of a 200, or with nil.
	Post(cluster, authority string, request []byte, done func(reply []byte))
	Now() clock.Instant
}

// Store is one worker's view of the secrets.
type Store struct {
	host      Host
	variables map[plan.Secret]string
	cached    map[plan.Secret]*state // only those that have a value

	fetched []plan.Secret
	turn    *store.Entry[*store.Blob] // present while no fetch is due
	restAt  clock.Instant             // this worker leaves the turns to others until then
	rest    time.Duration             // grows while its fetches fail
}

// state is a fetched secret in shared data.
type state struct {
	Known bool // a fetch has been answered
	Value string
	// Previous is kept until Value has worked: the new key may be half written, or not yet known to its provider.
	Previous     string
	RefusedUntil clock.Instant
}

// NewStore returns a store that fetches nothing yet.
func NewStore(host Host) *Store {
	return &Store{host: host, variables: map[plan.Secret]string{}, cached: map[plan.Secret]*state{}}
}

// Watch makes these the secrets that Poll fetches.
func (s *Store) Watch(secrets []plan.Secret) {
	var id store.Fingerprint // another list has a turn of its own, which is due at once
	for _, secret := range secrets {
		id = id.With(string(secret))
	}
	s.fetched, s.turn = secrets, store.Open(s.host, store.Own("secrets", id), &store.Blob{})
	clear(s.cached)
}

// Get returns a secret's value without surrounding space, or "" if it has none.
func (s *Store) Get(secret plan.Secret) string {
	if secret == "" {
		return ""
	}
	if !secret.Fetched() {
		value, read := s.variables[secret]
		if !read {
			value = strings.TrimSpace(s.host.Getenv(string(secret)))
			s.variables[secret] = value
		}
		return value
	}
	st := s.read(secret)
	if st.Previous != "" && s.host.Now() < st.RefusedUntil {
		return st.Previous
	}
	return st.Value
}

// Pending returns the watched secrets that no fetch has brought word of yet.
func (s *Store) Pending() []plan.Secret {
	return slices.DeleteFunc(slices.Clone(s.fetched), func(secret plan.Secret) bool { return s.read(secret).Known })
}

// Worked records that a provider has accepted a value of the secret.
func (s *Store) Worked(secret plan.Secret, value string) {
	if st := s.cached[secret]; st != nil && st.Previous != "" && st.Value == value {
		s.update(secret, func(st *state) {
			if st.Value == value {
				st.Previous = ""
			}
		})
	}
}

// Refused records that a provider has refused a value of the secret, and reports whether there is another to try.
func (s *Store) Refused(secret plan.Secret, value string) bool {
	if !secret.Fetched() {
		return false
	}
	s.update(secret, func(st *state) {
		switch value {
		case st.Previous:
			st.Previous = ""
		case st.Value:
			st.RefusedUntil = s.host.Now().Add(setAside)
		}
	})
	next := s.Get(secret)
	return next != "" && next != value
}

// Poll fetches the secrets if that is due and no other worker has, and returns when to poll again.
func (s *Store) Poll(now clock.Instant) clock.Instant {
	clear(s.cached)
	if now >= s.restAt && s.turn.Update(now, func(turn *store.Blob) bool {
		due := turn.Expires <= now || len(turn.Bytes) == 0
		if due {
			turn.Expires, turn.Bytes = now.Add(fetchEvery), []byte{1}
		}
		return due
	}) {
		for _, secret := range s.fetched {
			s.host.Post(plan.SecretsCluster, secret.Authority(), nil, func(reply []byte) { s.take(secret, string(reply)) })
		}
	}
	if len(s.Pending()) > 0 {
		return now.Add(min(readEvery, max(s.rest, readEvery/25)))
	}
	return now.Add(readEvery)
}

// take stores a fetch's reply. One that could be no secret leaves the last good value in force.
func (s *Store) take(secret plan.Secret, reply string) {
	value := strings.TrimSpace(reply)
	switch {
	case reply == plan.Withdrawn:
		value = ""
	case reply == "":
		s.passTurn()
		return
	case value == "" || strings.ContainsFunc(value, func(r rune) bool { return r < ' ' && !strings.ContainsRune("\r\n\t", r) }):
		return
	}
	s.rest = 0
	if st := s.read(secret); st.Known && st.Value == value {
		return
	}
	s.update(secret, func(st *state) {
		if st.Known = true; st.Value == value {
			return
		}
		if st.Previous == "" && !secret.Issued() {
			st.Previous = st.Value
		}
		if st.Previous == value || value == "" {
			st.Previous = ""
		}
		st.Value, st.RefusedUntil = value, 0
	})
}

// passTurn lets another worker try, since the VM on Envoy's main thread cannot reach an internal listener.
func (s *Store) passTurn() {
	now := s.host.Now()
	if now < s.restAt {
		return
	}
	s.rest = min(2*fetchEvery, max(2*s.rest, readEvery/10))
	s.restAt = now.Add(s.rest)
	s.turn.Update(now, func(turn *store.Blob) bool {
		turn.Expires = now
		return true
	})
}

func (s *Store) entry(secret plan.Secret) *store.Entry[*store.Blob] {
	return store.Open(s.host, store.Own("secret", store.FingerprintOf(string(secret))), &store.Blob{})
}

func (s *Store) read(secret plan.Secret) *state {
	st := s.cached[secret]
	if st == nil {
		if st = decode(s.entry(secret).Read(s.host.Now())); st.Value != "" {
			s.cached[secret] = st
		}
	}
	return st
}

func (s *Store) update(secret plan.Secret, change func(*state)) {
	now := s.host.Now()
	s.entry(secret).Update(now, func(b *store.Blob) bool {
		st := decode(b)
		change(st)
		b.Expires = now.Add(keep)
		b.Bytes, _ = json.Marshal(st) // strings and numbers always marshal
		return true
	})
	delete(s.cached, secret)
}

func decode(b *store.Blob) *state {
	var st state
	_ = json.Unmarshal(b.Bytes, &st) // an absent record is the zero state
	return &st
}
