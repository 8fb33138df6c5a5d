package cache

import (
	"bytes"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

const start = clock.Instant(time.Hour)

func TestTheNewestAnswerIsKeptForAnHour(t *testing.T) {
	shared, key, now := &store.Memory{}, KeyOf([]byte("question")), start
	if _, found := Get(shared, now, key); found {
		t.Fatal("an empty cache has an answer")
	}
	for _, body := range []string{"two\nlines", strings.Repeat("x", MaxAnswer), "", "small again"} {
		now = now.Add(time.Second)
		Put(shared, now, key, Answer{"text/event-stream", []byte(body)})
		if got, found := Get(shared, now, key); !found || got.ContentType != "text/event-stream" || string(got.Body) != body {
			t.Fatalf("got %.20q as %q, want %.20q", got.Body, got.ContentType, body)
		}
	}
	Put(shared, now.Add(time.Second), key, Answer{Body: make([]byte, MaxAnswer+1)})
	if got, _ := Get(shared, now.Add(MaxAge-1), key); string(got.Body) != "small again" {
		t.Errorf("just before the hour: %.20q", got.Body)
	}
	if _, found := Get(shared, now.Add(MaxAge), key); found {
		t.Error("it is still there after the hour")
	}
}

func TestKeysThatShareASlotDoNotShareAnAnswer(t *testing.T) {
	shared, mine := &store.Memory{}, KeyOf(nil, "client")
	theirs := mine
	theirs[len(theirs)-1]++
	Put(shared, start, mine, Answer{Body: []byte("mine")})
	if got, found := Get(shared, start, theirs); found {
		t.Errorf("another key got %q", got.Body)
	}
}

func TestAFloodStaysBoundedAndNeverGivesAWrongAnswer(t *testing.T) {
	shared, dice, now := &store.Memory{}, rand.New(rand.NewPCG(1, 0)), start
	for range 20_000 {
		now = now.Add(time.Millisecond)
		question := []byte(strconv.Itoa(dice.IntN(6000)) + ";")
		key, body := KeyOf(question), question
		if dice.IntN(50) == 0 {
			body = bytes.Repeat(question, 9000)
		}
		if old, found := Get(shared, now, key); found && !bytes.HasPrefix(old.Body, question) {
			t.Fatalf("%s got %.20q", question, old.Body)
		}
		Put(shared, now, key, Answer{Body: body})
		if got, _ := Get(shared, now, key); !bytes.Equal(got.Body, body) {
			t.Fatalf("%s got %.20q just after it was kept", question, got.Body)
		}
	}
	if most := shelves[0].slots + shelves[1].slots; uint64(shared.Keys()) > most {
		t.Errorf("%d keys, want at most %d", shared.Keys(), most)
	}
}

// A key changes when a byte moves from one of its parts to the next.
func FuzzKeyOf(f *testing.F) {
	f.Add("client", "path", []byte("body"))
	f.Add("", "\x00", []byte{})
	f.Fuzz(func(t *testing.T, a, b string, body []byte) {
		keys := map[Key]bool{
			KeyOf(body, a+"x", b): true, KeyOf(body, a, "x"+b): true, KeyOf(append([]byte("x"), body...), a, b): true,
			KeyOf(body, a+"x"+b): true, KeyOf(body, a+"x", b, ""): true,
		}
		if len(keys) != 5 {
			t.Fatalf("only %d keys", len(keys))
		}
	})
}
