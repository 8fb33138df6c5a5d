//go:build bench

package bench

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

const (
	largeSize  = 10 * harness.MB
	largeCalls = 7
)

// passage is a way for a large request. Its model names its route.
type passage struct {
	name  string
	api   *harness.API
	model string
}

// All but the first skip a first target of their own API, whose breaker is open.
var passages = []passage{
	{"Chat, not translated", harness.Chat, "gpt-5"},
	{"Chat, fitted to another vendor", harness.Chat, "from-vendor"},
	{"Chat to Messages", harness.Chat, "from-openai"},
	{"Responses to Messages", harness.Responses, "from-openai"},
	{"Messages to Chat", harness.Messages, "from-anthropic"},
	{"Gemini to Chat", harness.Gemini, "from-gemini"},
}

func pauseRoutes(provider, dead *fake.Provider) harness.Map {
	entry := func(p *fake.Provider, api, path string) harness.Map {
		return harness.Map{"url": p.URL() + path, "api": api, "key_env": harness.KeyEnv}
	}
	otherVendor := entry(provider, "openai", "/v1")
	otherVendor["vendor"] = "deepseek"
	return harness.Map{
		"providers": harness.Map{
			"deepseek": otherVendor,
			"chat":     entry(provider, "openai", "/v1"), "messages": entry(provider, "anthropic", ""),
			"dead-openai": entry(dead, "openai", "/v1"), "dead-anthropic": entry(dead, "anthropic", ""), "dead-gemini": entry(dead, "gemini", ""),
		},
		"breaker": harness.Map{"threshold": 1, "reset": "24h"},
		"routes": []harness.Map{
			{"model": "from-vendor", "targets": []string{"dead-openai", "deepseek/spare"}},
			{"model": "from-openai", "targets": []string{"dead-openai", "messages/spare"}},
			{"model": "from-anthropic", "targets": []string{"dead-anthropic", "chat/spare"}},
			{"model": "from-gemini", "targets": []string{"dead-gemini", "chat/spare"}},
			{"model": "gpt-5", "targets": []string{"chat", "messages/spare"}},
		},
	}
}

func TestPause(t *testing.T) {
	if !wanted(pausePart) {
		t.Skip()
	}
	b := &bystander{t: t, send: make(chan struct{})}
	provider := harness.Fake(t, fake.Options{Forget: true, Step: fake.Func(b.play)})
	config := pauseRoutes(provider, harness.Fake(t, fake.Options{Forget: true, Step: fake.Fail(class.ServerError)}))
	table := newTable(os.Stdout)
	for _, shape := range harness.Shapes {
		fmt.Fprint(table, "\t", shape.Name)
	}
	b.printRow(table, startStock(t, provider)[alone], passage{"Envoy alone", harness.Chat, "gpt-5"})
	for _, build := range builds() {
		g := harness.Start(t, harness.Options{Config: config, Workers: 1, Binary: build})
		for _, p := range passages {
			if build != "" {
				p.name += ", the other build"
			}
			b.printRow(table, subject{client: g.Client, envoy: g.Envoy}, p)
		}
	}
	fmt.Fprintln(table)
	fmt.Printf("\nThe longest pause of a stream while its worker passes a request of %d MB: the median and the worst of %d requests,\n", largeSize/harness.MB, largeCalls)
	fmt.Print("then Envoy's CPU time for one, all in ms. A pause does not count time for which Envoy had no core.\n\n")
	harness.Check(t, table.Flush())
}

// bystander is a stream whose events are timed on their way through Envoy, one at a time.
type bystander struct {
	t    *testing.T
	send chan struct{} // has the provider send an event
}

// play is the provider. It does not parse a large request, which would take a core from Envoy.
func (b *bystander) play(x *fake.Exchange) {
	if x.Header.Get("x-bystander") == "" {
		x.Body = []byte("{}")
		fake.OK.Play(x)
		return
	}
	x.Begin(http.StatusOK, "text/event-stream")
	for {
		x.Write(`data: {"choices":[{"index":0,"delta":{"content":"word "}}]}` + "\n\n")
		if !x.Await(b.send) {
			return
		}
	}
}

func (b *bystander) printRow(table io.Writer, s subject, p passage) {
	opensBreaker := harness.NewConversation(p.api, harness.KB).Ask(p.model, "Hello?", false)
	harness.Check(b.t, s.client.Do(b.t.Context(), opensBreaker, nil).Err)
	fmt.Fprint(table, "\n", p.name)
	for _, shape := range harness.Shapes {
		request := shape.Conversation(p.api, largeSize).Ask(p.model, "What next?", false)
		var pauses, cpus []time.Duration
		for range largeCalls {
			pause, cpu := b.watch(s, func() error { return p.check(s.client.Do(b.t.Context(), request, nil)) })
			pauses, cpus = append(pauses, pause), append(cpus, cpu)
		}
		fmt.Fprintf(table, "\t%d, %d; %d", harness.Median(pauses).Milliseconds(), slices.Max(pauses).Milliseconds(), harness.Median(cpus).Milliseconds())
	}
}

func (p passage) check(reply harness.Reply) error {
	if target := reply.Header.Get(header.Target); reply.Err == nil && strings.HasSuffix(target, "/spare") != strings.HasPrefix(p.model, "from-") {
		return fmt.Errorf("%s was served by %q", p.name, target)
	}
	return reply.Err
}

// watch returns the longest that an event took while a call was made, and Envoy's CPU time meanwhile.
func (b *bystander) watch(s subject, call func() error) (longest, cpu time.Duration) {
	ctx, hangUp := context.WithCancel(b.t.Context())
	request := harness.NewConversation(harness.Chat, harness.KB).Ask("gpt-5", "Go on.", true)
	request.Header.Set("x-bystander", "1")
	arrived, ended := make(chan struct{}), make(chan harness.Reply, 1)
	go func() { ended <- s.client.Do(ctx, request, func() { arrived <- struct{}{} }) }()
	defer func() { hangUp(); <-ended }()
	awaitEvent := func() {
		select {
		case <-arrived:
		case reply := <-ended:
			ended <- reply
			b.t.Fatalf("the stream ended: %s", reply)
		}
	}
	awaitEvent()

	served, before := make(chan error, 1), s.envoy.CPU()
	go func() { served <- call() }()
	for len(served) == 0 {
		last, spent := time.Now(), s.envoy.CPU()
		time.Sleep(time.Millisecond) // as a fast model would
		b.send <- struct{}{}
		awaitEvent()
		longest = max(longest, min(time.Since(last), s.envoy.CPU()-spent))
	}
	harness.Check(b.t, <-served)
	return longest, s.envoy.CPU() - before
}
