package relay

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/sse"
)

const atOnce = 1 << 12

var idle = llm.Classification{Class: class.Timeout, Message: "Idle."}

func TestAHealthyStreamArrivesWhole(t *testing.T) {
	eachLink(t, func(t *testing.T, l link, endLines func(string) string) {
		stream := endLines(l.provider.whole())
		r, out := l.carry(t, stream, atOnce)
		if text, stopped, err := l.read(out); text != "Hello world" || !stopped || err != nil {
			t.Errorf("the SDK read %q, %v, %v from\n%s", text, stopped, err, out)
		}
		if _, failed := r.Failure(); failed || r.Altered() || r.Verbatim() != (out == stream) {
			t.Errorf("failed: %v; altered: %v; verbatim: %v\n%s", failed, r.Altered(), r.Verbatim(), out)
		}
	})
}

func TestAnySplittingGivesTheSameOutput(t *testing.T) {
	eachLink(t, func(t *testing.T, l link, endLines func(string) string) {
		for _, rest := range append([]string{"", l.provider.closing}, l.provider.failures...) {
			stream := endLines(l.provider.opening + rest)
			_, want := l.carry(t, stream, atOnce)
			for size := 1; size < 40; size++ {
				if _, got := l.carry(t, stream, size); got != want {
					t.Fatalf("in pieces of %d:\n%q\nat once:\n%q", size, got, want)
				}
			}
		}
	})
}

func TestAStreamCutAnywhereIsWholeOrRaises(t *testing.T) {
	eachLink(t, func(t *testing.T, l link, endLines func(string) string) {
		stream := endLines(l.provider.whole())
		for cut := range len(stream) {
			r, out := l.carry(t, stream[:cut], atOnce)
			text, stopped, err := l.read(out)
			if _, failed := r.Failure(); failed != (err != nil) || (!failed && (text != "Hello world" || !stopped)) {
				t.Fatalf("cut after %q: failed is %v, and the SDK read %q, %v, %v from\n%q", stream[:cut], failed, text, stopped, err, out)
			}
		}
	})
}

func TestABreakAnywhereRaisesAndNothingFollows(t *testing.T) {
	eachLink(t, func(t *testing.T, l link, endLines func(string) string) {
		stream := endLines(l.provider.whole())
		for cut := range len(endLines(l.provider.opening)) + 10 {
			r := l.open(t)
			out := r.Break(feed(r, stream[:cut], atOnce), idle)
			if _, stopped, err := l.read(string(out)); stopped || !strings.Contains(errorText(err), idle.Message) {
				t.Fatalf("the SDK read %v, %v from\n%q", stopped, err, out)
			}
			if more := r.Break(r.Close(feed(r, stream[cut:], atOnce)), idle); len(more) > 0 {
				t.Fatalf("%q follows the error", more)
			}
		}
	})
}

func errorText(err error) string {
	if apiError, ok := errors.AsType[*anthropic.Error](err); ok {
		return apiError.RawJSON()
	}
	return fmt.Sprint(err)
}

func TestEveryFormOfFailureRaises(t *testing.T) {
	eachLink(t, func(t *testing.T, l link, endLines func(string) string) {
		for _, failure := range l.provider.failures {
			opening, failure := endLines(l.provider.opening), endLines(failure)
			for cut := range len(failure) + 1 {
				r, out := l.carry(t, opening+failure[:cut], atOnce)
				text, stopped, err := l.read(out)
				if _, failed := r.Failure(); !failed || text != "Hello" || stopped || err == nil {
					t.Fatalf("after %q: failed is %v, and the SDK read %q, %v, %v", failure[:cut], failed, text, stopped, err)
				}
			}
		}
	})
}

func TestAProvidersOwnEndingPassesUnchanged(t *testing.T) {
	for _, tc := range []struct {
		link
		ending string
		class.Class
	}{
		{links[0], chatAPI.failures[1], class.Overloaded},
		{links[0], chunk("", `"content_filter"`) + data("[DONE]"), class.ContentFilter},
		{links[0], chunk("", `"stop"`) + "data: [DONE]", class.OK},
		{links[2], messagesAPI.failures[0], class.Overloaded},
		{links[3], responsesAPI.failures[0], class.Overloaded},
	} {
		r, out := tc.carry(t, tc.provider.opening+tc.ending, atOnce)
		if why, _ := r.Failure(); out != tc.provider.opening+tc.ending || r.Altered() || why.Class != tc.Class {
			t.Errorf("%v after %q, from\n%s", why.Class, tc.ending, out)
		}
	}
}

func TestUsageIsCountedButNotPassedOn(t *testing.T) {
	r, out := links[1].carry(t, chatAPI.whole(), atOnce)
	want := strings.NewReplacer(usageChunk, "", `,"usage":null`, "").Replace(chatAPI.whole())
	if usage := r.Stream.Usage(); out != want || usage != (llm.Usage{Input: 7, Output: 2, Known: true}) {
		t.Errorf("%+v from\n%s", usage, out)
	}
}

func TestOnlyWholeEventsGoOutAndKeepAlivesAreNoProgress(t *testing.T) {
	r, token := links[0].open(t), chunk(`"content":"a"`, "null")
	for _, step := range []struct {
		in, out  string
		progress bool
		pending  int
	}{{": ping\n\n", ": ping\n\n", false, 0}, {token[:9], "", false, 9}, {token[9:], token, true, 0}} {
		if out, progress := r.Feed(nil, []byte(step.in)); string(out) != step.out || progress != step.progress || r.Pending() != step.pending {
			t.Errorf("%+v: got %q, %v, %d", step, out, progress, r.Pending())
		}
	}
}

func TestAnOversizedEvent(t *testing.T) {
	stream := chatAPI.opening + chunk(`"content":"`+strings.Repeat("x", sse.MaxEvent+2*atOnce)+`"`, "null") + chatAPI.closing
	if _, out := links[0].carry(t, stream, atOnce); out != stream {
		t.Error("it does not pass unchanged")
	}
	if _, out := links[0].carry(t, stream[:len(stream)-atOnce/2], atOnce); !strings.Contains(out, "x\n\ndata: {\"error\"") {
		t.Errorf("cut inside it, the stream ends in %q", out[len(out)-200:])
	}
	r, out := links[4].carry(t, stream, atOnce)
	_, failed := r.Failure()
	if _, stopped, err := links[4].read(out); !failed || r.Garbled() || stopped || err == nil { // a token came first, and commits
		t.Errorf("translated: failed is %v, garbled %v, and the SDK read %v, %v", failed, r.Garbled(), stopped, err)
	}
}

func FuzzRelay(f *testing.F) {
	for i, l := range links {
		for _, rest := range append([]string{l.provider.closing}, l.provider.failures...) {
			f.Add(uint8(i), uint8(i), rest)
		}
		f.Add(uint8(i), uint8(0), strings.ReplaceAll(l.provider.closing, "\n", "\r\n"))
	}
	f.Fuzz(func(t *testing.T, which, size uint8, rest string) {
		l := links[int(which)%len(links)]
		stream := l.provider.opening + rest
		r, want := l.carry(t, stream, len(stream))
		if _, got := l.carry(t, stream, int(size)+1); got != want {
			t.Fatalf("in pieces:\n%q\nat once:\n%q", got, want)
		}
		// The SDKs for Go end no line at a lone CR, which no provider sends.
		loneCR := strings.Count(rest, "\r") != strings.Count(rest, "\r\n")
		why, failed := r.Failure()
		if _, _, err := l.read(want); failed && why.Class != class.ContentFilter && err == nil && !loneCR {
			t.Fatalf("the SDK raises nothing for %+v from\n%q", why, want)
		}
	})
}
