package store_test

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/state/lease"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

type counter = store.Plain[int64, int32]

func openCounter(shared store.Shared) *store.Entry[*counter] {
	keep := func(*int64, clock.Instant) time.Duration { return time.Hour }
	return store.Open(shared, store.Own("counter", 1), &counter{Keep: keep})
}

func increment(c *counter) bool {
	c.State++
	return true
}

func put(shared store.Shared, place store.Place, now, expires clock.Instant, text string) {
	store.Open(shared, place, &store.Blob{}).Update(now, func(b *store.Blob) bool {
		b.Expires, b.Bytes = expires, []byte(text)
		return true
	})
}

func get(shared store.Shared, place store.Place, now clock.Instant) string {
	return string(store.Open(shared, place, &store.Blob{}).Read(now).Bytes)
}

// counted counts the calls that would go to Envoy, and notes the keys.
type counted struct {
	store.Memory
	gets, sets int
	keys       []string
}

func (c *counted) Get(key string) ([]byte, uint32) {
	c.gets, c.keys = c.gets+1, append(c.keys, key)
	return c.Memory.Get(key)
}

func (c *counted) Set(key string, value []byte, version uint32) bool {
	c.sets++
	return c.Memory.Set(key, value, version)
}

func TestARecordLastsUntilItExpires(t *testing.T) {
	for name, place := range map[string]store.Place{"own": store.Own("k", 7), "slot": store.Slot("k", 16, 7)} {
		var shared store.Memory
		before := get(&shared, place, 1)
		put(&shared, place, 1, 10, "first")
		live, expired := get(&shared, place, 9), get(&shared, place, 10)
		put(&shared, place, 11, 20, "second")
		if got := []string{before, live, expired, get(&shared, place, 12)}; !slices.Equal(got, []string{"", "first", "", "second"}) || shared.Keys() != 1 {
			t.Errorf("%s: read %q from %d keys", name, got, shared.Keys())
		}
	}
}

func TestAnUpdateThatLosesARaceStartsAgain(t *testing.T) {
	var shared store.Memory
	mine, rival := openCounter(&shared), openCounter(&shared)
	races := 0
	var race func()
	race = func() {
		shared.BeforeSet = nil
		rival.Update(1, increment)
		if races++; races < 30 {
			shared.BeforeSet = race
		}
	}
	shared.BeforeSet = race // the first race is to create the key
	if stored := mine.Update(1, increment); !stored || mine.Read(1).State != 31 {
		t.Errorf("stored %t, and 31 increments came to %d", stored, mine.Read(1).State)
	}
}

// stubborn is shared data that takes no write.
type stubborn struct{ store.Memory }

func (*stubborn) Set(string, []byte, uint32) bool { return false }

func TestAnUpdateThatNeverWinsEndsAndLeavesNoTrace(t *testing.T) {
	entry := openCounter(&stubborn{})
	if entry.Update(1, increment) || entry.Read(1).State != 0 {
		t.Errorf("it claims success, or reads %d", entry.Read(1).State)
	}
}

func TestSharedDataIsReadOnceAMomentAndWrittenOnlyForAChange(t *testing.T) {
	var shared counted
	entry := openCounter(&shared)
	entry.Read(1)
	entry.Read(1)
	if stored := entry.Update(1, func(*counter) bool { return false }); stored || shared.gets != 1 || shared.sets != 0 {
		t.Fatalf("no change: stored %t with %d gets and %d sets", stored, shared.gets, shared.sets)
	}
	if entry.Update(1, increment); shared.gets != 1 || shared.sets != 1 {
		t.Fatalf("a change after a read: %d gets and %d sets", shared.gets, shared.sets)
	}
	entry.Read(2)
	if openCounter(&shared).Update(2, increment); entry.Read(3).State != 2 {
		t.Error("a later read missed another worker's change")
	}
}

// crowded returns places that all have the same two slots, in the same order.
func crowded(count int) (places []store.Place) {
	for owner := store.Fingerprint(1); len(places) < count; owner++ {
		if owner.Spread()%2 == 0 {
			places = append(places, store.Slot("k", 2, owner))
		}
	}
	return places
}

func TestOfTwoRecordsInTheWayTheSoonerToExpireYields(t *testing.T) {
	for _, c := range []struct {
		first, second clock.Instant
		want          []string
	}{
		{50, 90, []string{"", "b", "c"}},
		{90, 50, []string{"a", "", "c"}},
	} {
		var shared store.Memory
		p := crowded(3)
		put(&shared, p[0], 1, c.first, "a")
		put(&shared, p[1], 1, c.second, "b")
		put(&shared, p[2], 1, 20, "c")
		if got := []string{get(&shared, p[0], 2), get(&shared, p[1], 2), get(&shared, p[2], 2)}; !slices.Equal(got, c.want) {
			t.Errorf("expiring at %d and %d: %q, want %q", c.first, c.second, got, c.want)
		}
	}
}

func TestARecordStaysInItsSecondSlotWhenTheFirstComesFree(t *testing.T) {
	var shared store.Memory
	p := crowded(3)
	put(&shared, p[0], 1, 5, "a")
	put(&shared, p[1], 1, 90, "old")
	put(&shared, p[1], 10, 50, "new")
	put(&shared, p[2], 11, 99, "c")
	if got := get(&shared, p[1], 12); got != "new" {
		t.Errorf("read %q", got)
	}
}

func TestTwoOwnersThatRaceForOneSlotGetOneEach(t *testing.T) {
	var shared store.Memory
	p := crowded(2)
	shared.BeforeSet = func() {
		shared.BeforeSet = nil
		put(&shared, p[1], 1, 9, "rival")
	}
	put(&shared, p[0], 1, 9, "mine")
	if mine, rival := get(&shared, p[0], 2), get(&shared, p[1], 2); mine != "mine" || rival != "rival" {
		t.Errorf("read %q and %q", mine, rival)
	}
}

func TestAFloodOfNamesIsBoundedAndNeverMixedUp(t *testing.T) {
	const slots, names = 64, 10_000
	var shared store.Memory
	place := func(name string) store.Place { return store.Slot("k", slots, store.FingerprintOf(name)) }
	put(&shared, store.Own("k", 1), 1, 5, "configured")
	put(&shared, place("precious"), 1, 100, "precious")
	for i := range names {
		put(&shared, place(strconv.Itoa(i)), 1, 10, strconv.Itoa(i))
	}
	for i := range names {
		if got := get(&shared, place(strconv.Itoa(i)), 2); got != "" && got != strconv.Itoa(i) {
			t.Fatalf("%d read the record of %s", i, got)
		}
	}
	if shared.Keys() != slots+1 || get(&shared, store.Own("k", 1), 2) == "" || get(&shared, place("precious"), 2) == "" {
		t.Errorf("%d keys are in use, or a record that should last is gone", shared.Keys())
	}
}

func TestLeasesTravelWithARecordAndExpireOnTheirOwn(t *testing.T) {
	var shared store.Memory
	for holder := range lease.Holder(3) {
		openCounter(&shared).Update(clock.Instant(holder), func(c *counter) bool {
			c.Leases.Put(holder, 7, clock.Instant(holder))
			return increment(c)
		})
	}
	c := openCounter(&shared).Read(clock.Instant(lease.Term))
	if c.State != 3 || len(c.Leases) != 2 || c.Leases[0].Holder != 1 || c.Leases[1].Value != 7 {
		t.Errorf("read %d with the leases %v", c.State, c.Leases)
	}
}

func TestCutDataReadsAsZero(t *testing.T) {
	value := int64(5)
	if rest := store.Take(store.Append(nil, &value)[:7], &value); value != 0 || len(rest) != 0 {
		t.Errorf("read %d, with %d bytes left", value, len(rest))
	}
}

func TestFingerprintsKeepPartsApart(t *testing.T) {
	a, b := store.FingerprintOf("a"), store.FingerprintOf("b")
	all := []store.Fingerprint{a, b, a.With("bc"), store.FingerprintOf("ab").With("c"), store.FingerprintOf("abc"), a.With(""), a.Mix(b), b.Mix(a)}
	if slices.Sort(all); len(slices.Compact(slices.Clone(all))) != len(all) {
		t.Errorf("two of %v are the same", all)
	}
}
