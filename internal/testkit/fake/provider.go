// Package fake is an LLM provider on loopback, for the demo, the tests and the benchmarks.
//
// A Provider plays a Step for each request, in the format that the request's path names: OpenAI Chat, Responses,
// embeddings, Anthropic Messages or Gemini. Answer succeeds or breaks off, Fail and Throttle refuse as the real
// providers do, Meter enforces limits, Strict checks the request, and Sequence and its kin make a script of them.
package fake

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// Options describe a Provider.
type Options struct {
	Name   string           // it signs the default answer: see Greeting
	Addr   string           // empty: a free port of 127.0.0.1
	Step   Step             // nil: always OK
	TLS    *tls.Certificate // serve HTTPS, with HTTP/2 on offer; see Authority
	Forget bool             // count hits but keep none, so that memory stays flat
}

// Provider is a running fake. Its methods are safe for concurrent use.
type Provider struct {
	options  Options
	server   *http.Server
	listener net.Listener

	mu                sync.Mutex
	step              Step
	hits              []*Hit
	count, open, peak int
}

// Start serves until Close.
func Start(options Options) (*Provider, error) {
	listener, err := net.Listen("tcp", cmp.Or(options.Addr, "127.0.0.1:0"))
	if err != nil {
		return nil, fmt.Errorf("starting the fake provider %s: %w", options.Name, err)
	}
	p := &Provider{options: options, listener: listener, step: options.Step}
	if p.step == nil {
		p.step = OK
	}
	p.server = &http.Server{
		Handler: http.HandlerFunc(p.serve),
		ConnContext: func(ctx context.Context, _ net.Conn) context.Context {
			return context.WithValue(ctx, lastUseKey{}, new(atomic.Pointer[time.Time]))
		},
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          slog.NewLogLogger(slog.DiscardHandler, slog.LevelError), // peers hang up on purpose
	}
	if options.TLS != nil {
		p.server.TLSConfig = &tls.Config{Certificates: []tls.Certificate{*options.TLS}, MinVersion: tls.VersionTLS12}
		go func() { _ = p.server.ServeTLS(listener, "", "") }()
	} else {
		go func() { _ = p.server.Serve(listener) }()
	}
	return p, nil
}

// Close drops every connection. From then on the port refuses connections.
func (p *Provider) Close() {
	_ = p.server.Close()
	_ = p.listener.Close() // the server may not have taken it over yet
}

// Name returns the name that the provider was started with.
func (p *Provider) Name() string { return p.options.Name }

// Addr returns the host and port.
func (p *Provider) Addr() string { return p.listener.Addr().String() }

// URL returns the scheme, host and port. Any base path may follow, since only a path's end is read.
func (p *Provider) URL() string {
	if p.options.TLS != nil {
		return "https://" + p.Addr()
	}
	return "http://" + p.Addr()
}

// Play replaces the script: from now on the steps answer in Sequence.
func (p *Provider) Play(steps ...Step) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.step = Sequence(steps...)
}

// Hits returns the requests so far, in the order in which their bodies were complete.
func (p *Provider) Hits() []Hit {
	p.mu.Lock()
	defer p.mu.Unlock()
	hits := make([]Hit, len(p.hits))
	for i, hit := range p.hits {
		hits[i] = *hit
	}
	return hits
}

// Count returns the number of requests so far.
func (p *Provider) Count() int { return p.read(&p.count) }

// Open returns the number of requests that are being answered.
func (p *Provider) Open() int { return p.read(&p.open) }

// Peak returns the highest that Open has been.
func (p *Provider) Peak() int { return p.read(&p.peak) }

func (p *Provider) read(counter *int) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return *counter
}

// lastUseKey finds, in a request's context, when its connection last ended a request.
type lastUseKey struct{}

func (p *Provider) serve(w http.ResponseWriter, r *http.Request) {
	lastUse := r.Context().Value(lastUseKey{}).(*atomic.Pointer[time.Time])
	defer func() { lastUse.Store(new(time.Now())) }()
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler) // half a request is no hit
	}
	hit := newHit(r, body)
	hit.provider = p.options.Name
	if at := lastUse.Load(); at != nil {
		hit.Idle = time.Since(*at)
	}
	step := p.begin(hit)
	x := &Exchange{Hit: *hit, Writer: w, Request: r, format: formatOf(hit.Path)}
	defer p.end(hit, x)
	step.Play(x)
}

func (p *Provider) begin(hit *Hit) Step {
	p.mu.Lock()
	defer p.mu.Unlock()
	hit.At = time.Now()
	p.count++
	p.open++
	p.peak = max(p.peak, p.open)
	if !p.options.Forget {
		p.hits = append(p.hits, hit)
	}
	return p.step
}

func (p *Provider) end(hit *Hit, x *Exchange) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open--
	hit.Status, hit.Dropped = x.Status, x.Dropped
}
