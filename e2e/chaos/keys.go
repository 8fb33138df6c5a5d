package chaos

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

const (
	// keyStart begins every key, so that a provider finds one in any header.
	keyStart = "sk-storm-"
	// overlap is how many rotations outlast the 5 s in which a changed file must be in force.
	overlap = 3
)

// keyring has the key files of the providers and the teams. Each rotation gives all of them a new key.
//
// A provider's file holds its current key, and the provider accepts the last few too. A team's file also holds its
// next few, so that the gateway knows each before the team uses it.
type keyring struct {
	dir  string
	turn atomic.Int64 // how many rotations there have been
}

func (k *keyring) file(owner string) string { return filepath.Join(k.dir, owner) }

// key returns an owner's key, counted in rotations from the current one.
func (k *keyring) key(owner string, offset int64) string { return nthKey(owner, k.turn.Load()+offset) }

// between returns an owner's keys from one such offset to another.
func (k *keyring) between(owner string, first, last int64) (keys []string) {
	turn := k.turn.Load()
	for offset := first; offset <= last; offset++ {
		keys = append(keys, nthKey(owner, turn+offset))
	}
	return keys
}

func nthKey(owner string, n int64) string { return fmt.Sprintf("%s%s(%d)", keyStart, owner, n) }

func (k *keyring) current(owner string) string { return k.key(owner, 0) }

// accepted returns the keys that a provider takes from the gateway.
func (k *keyring) accepted(provider string) []string { return k.between(provider, -overlap, 0) }

// revoked returns the latest of a team's keys that the gateway must have forgotten.
func (k *keyring) revoked(team string) string { return k.key(team, -2*overlap-1) }

// renewed reports whether a gateway that still had its first keys would now be found out.
func (k *keyring) renewed() bool { return k.turn.Load() > overlap }

func (k *keyring) rotate() error {
	k.turn.Add(1)
	return k.write()
}

func (k *keyring) write() error {
	errs := []error{k.save(primary, k.current(primary)), k.save(backup, k.current(backup))}
	for _, t := range teams {
		errs = append(errs, k.save(t.name, k.between(t.name, -overlap, overlap)...))
	}
	return errors.Join(errs...)
}

func (k *keyring) save(owner string, keys ...string) error {
	draft := k.file(owner) + ".new"
	if err := os.WriteFile(draft, []byte(strings.Join(keys, "\n")), 0o600); err != nil {
		return err
	}
	return os.Rename(draft, k.file(owner))
}

// checkKey fails unless a request has one of the accepted keys where its API takes that, and no other key anywhere.
func checkKey(hit fake.Hit, api *harness.API, accepted []string) error {
	vendor := vendors[api]
	sent := hit.Header.Get(vendor.keyHeader)
	if key, found := strings.CutPrefix(sent, vendor.keyPrefix); !found || !slices.Contains(accepted, key) {
		return fmt.Errorf("got the key %q, and accepts %q", sent, accepted)
	}
	for name, values := range hit.Header {
		for _, value := range values {
			if strings.Contains(value, keyStart) && (name != vendor.keyHeader || value != sent) {
				return fmt.Errorf("got the key %q too, in %s", value, name)
			}
		}
	}
	return nil
}
