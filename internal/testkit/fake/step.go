package fake

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Step answers one request. A step may be played for many at once.
type Step interface {
	Play(x *Exchange)
}

// Func makes a Step of a function.
type Func func(x *Exchange)

// Play calls f.
func (f Func) Play(x *Exchange) { f(x) }

// Steps that need no settings.
var (
	// OK answers with the provider's Greeting, streamed if the request asks.
	OK Step = Answer{}
	// Hang sends nothing, not even headers, until the caller hangs up.
	Hang Step = Func(func(x *Exchange) { x.Await(nil) })
	// Reset breaks the connection before any headers.
	Reset Step = Func((*Exchange).Reset)
)

// Sequence plays the nth step for its nth request. The last step repeats; with none, that is OK.
func Sequence(steps ...Step) Step {
	if len(steps) == 0 {
		return OK
	}
	return nth(func(n int) Step { return steps[min(n, len(steps)-1)] })
}

// Cycle plays the steps in turn, round and round.
func Cycle(steps ...Step) Step {
	return nth(func(n int) Step { return steps[n%len(steps)] })
}

// Times plays first for n requests, and then for all others.
func Times(n int, first, then Step) Step {
	return nth(func(played int) Step {
		if played < n {
			return first
		}
		return then
	})
}

// For plays first for that long from its first request, and then for all later ones.
func For(d time.Duration, first, then Step) Step {
	end := sync.OnceValue(func() time.Time { return time.Now().Add(d) })
	return either(func(*Exchange) bool { return time.Now().Before(end()) }, first, then)
}

// When plays then for the requests whose body holds the text, and otherwise for the rest.
func When(text string, then, otherwise Step) Step {
	return either(func(x *Exchange) bool { return bytes.Contains(x.Body, []byte(text)) }, then, otherwise)
}

// Flaky plays bad for a share of the requests, from 0 to 1. The nth request with one body has the same luck in every run.
func Flaky(share float64, bad, good Step) Step {
	var played sync.Map
	return either(func(x *Exchange) bool {
		body := crc32.ChecksumIEEE(x.Body)
		count, _ := played.LoadOrStore(body, new(atomic.Uint64))
		return rand.New(rand.NewPCG(uint64(body), count.(*atomic.Uint64).Add(1))).Float64() < share
	}, bad, good)
}

// Stale resets each connection that has been idle for longer than d at its next use, as a NAT that has forgotten it does.
func Stale(d time.Duration, step Step) Step {
	return either(func(x *Exchange) bool { return x.Idle > d }, Reset, step)
}

func either(holds func(*Exchange) bool, then, otherwise Step) Step {
	return Func(func(x *Exchange) {
		if holds(x) {
			then.Play(x)
		} else {
			otherwise.Play(x)
		}
	})
}

func nth(pick func(n int) Step) Step {
	var played atomic.Int64
	return Func(func(x *Exchange) { pick(int(played.Add(1) - 1)).Play(x) })
}

// Delay plays the step after d.
func Delay(d time.Duration, step Step) Step {
	return Func(func(x *Exchange) {
		if x.Sleep(d) {
			step.Play(x)
		}
	})
}

// Gated plays the step once the gate is closed.
func Gated(gate <-chan struct{}, step Step) Step {
	return Func(func(x *Exchange) {
		if x.Await(gate) {
			step.Play(x)
		}
	})
}

// WithHeaders adds headers, given as names and values in turn, to the step's reply.
func WithHeaders(step Step, pairs ...string) Step {
	return Func(func(x *Exchange) {
		for i := 0; i+1 < len(pairs); i += 2 {
			x.Writer.Header().Add(pairs[i], pairs[i+1])
		}
		step.Play(x)
	})
}

// WithTrailer ends the step's reply with a trailer.
func WithTrailer(step Step, name, value string) Step {
	return Func(func(x *Exchange) {
		x.Writer.Header().Set("Trailer", name)
		step.Play(x)
		x.Writer.Header().Set(name, value)
	})
}

// Raw answers with exactly this body.
func Raw(status int, contentType, body string) Step {
	return Func(func(x *Exchange) { x.Send(status, contentType, body) })
}

// HTML answers with the error page of a proxy in front of the provider.
func HTML(status int) Step {
	title := fmt.Sprint(status, " ", http.StatusText(status))
	return Raw(status, "text/html", "<html><head><title>"+title+"</title></head><body><h1>"+title+"</h1></body></html>\n")
}

// Flood streams about that many bytes of Chat's tokens, as fast as the caller reads them, and holds none in memory.
func Flood(size int) Step {
	return Func(func(x *Exchange) {
		events := chatStream(x.Hit, Answer{Text: strings.Repeat("x", 16<<10)})
		x.Begin(http.StatusOK, streamType)
		for sent := 0; sent < size && x.Request.Context().Err() == nil; sent += len(events.tokens[0]) {
			x.Write(events.tokens[0])
		}
		x.Write(events.end)
	})
}

// Gzipped compresses the step's reply, whatever the request accepts.
func Gzipped(step Step) Step {
	return Func(func(x *Exchange) {
		reply := record(x, step)
		x.Writer.Header().Set("Content-Encoding", "gzip")
		x.Writer.WriteHeader(reply.Code)
		packer := gzip.NewWriter(x.Writer)
		_, _ = reply.Body.WriteTo(packer)
		_ = packer.Close()
	})
}

// Trickled sends the step's reply in pieces of the given size, without regard for where events or characters end.
func Trickled(size int, step Step) Step {
	return Func(func(x *Exchange) {
		reply := record(x, step)
		x.Writer.WriteHeader(reply.Code)
		for reply.Body.Len() > 0 && x.Sleep(time.Millisecond) {
			x.Write(string(reply.Body.Next(size)))
		}
	})
}

// record plays a step to its end off the wire. Its headers are set on x, but not yet sent.
func record(x *Exchange, step Step) *httptest.ResponseRecorder {
	wire, recorder := x.Writer, httptest.NewRecorder()
	x.Writer = recorder
	step.Play(x)
	x.Writer = wire
	maps.Copy(wire.Header(), recorder.Header())
	wire.Header().Del("Content-Length")
	return recorder
}
