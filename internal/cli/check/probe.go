package check

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/internal/cli/credential"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/request"
	"github.com/outrigger-dev/outrigger/internal/llm/vendors"
)

const (
	probeTimeout = time.Minute
	probesAtOnce = 8
	maxReply     = 8 << 20 // a list of models can be long
)

// Result is how one target of one route answered.
type Result struct {
	Route  string // empty for a provider that no route names
	Target string
	Asked  string // what the call was
	Took   time.Duration
	Fault  string // empty if it answered well
	Note   string
}

// Probe sends one tiny call to every target of every route, and to each provider that no route names.
// Where the client picks the model, it asks for the route's own, else the first of models that fits the route,
// else for the provider's list of models.
func Probe(ctx context.Context, c *config.Config, models []string) []Result {
	c, err := c.WithEnvironment(os.Getenv)
	if err != nil {
		return []Result{{Target: "the proxy", Fault: err.Error()}}
	}
	var keeper credential.Keeper
	defer keeper.Close()
	keeper.Add(ctx, c)
	probes := probesOf(&c.Plan, models)
	// Routes that would make the same call share it.
	outcomes := map[string]*Result{}
	var group errgroup.Group
	group.SetLimit(probesAtOnce)
	for _, v := range probes {
		if outcomes[fmt.Sprint(v.probeSpec)] == nil {
			outcome := &Result{}
			outcomes[fmt.Sprint(v.probeSpec)] = outcome
			group.Go(func() error {
				*outcome = v.run(ctx, c, &keeper)
				return nil
			})
		}
	}
	_ = group.Wait() // a failure is a result

	results := make([]Result, len(probes))
	for i, v := range probes {
		results[i] = *outcomes[fmt.Sprint(v.probeSpec)]
		results[i].Route, results[i].Target = v.route, v.label
	}
	return results
}

func (e probeSpec) run(ctx context.Context, c *config.Config, keeper *credential.Keeper) Result {
	provider := &c.Plan.Providers[e.provider]
	key, noKey := keeper.Get(provider.Key)
	call, err := e.compose(&c.Plan)
	result := Result{Asked: call.asked}
	switch {
	case err != nil:
		result.Fault = err.Error()
		return result
	case noKey != nil:
		result.Fault = noKey.Error()
		return result
	case e.model == "" && vendors.Known.Vendors[provider.Vendor].Cloud != nil:
		return Result{Note: "not called, since it has no list of models; name one with --model"}
	}
	if provider.Signed {
		key = ""
	}
	request.Authorize(&call.headers, provider, e.base.API, key)

	start := time.Now()
	meaning, err := call.send(ctx, c, e.provider, keeper)
	result.Took = time.Since(start)
	switch {
	case err != nil:
		result.Fault = err.Error()
	case meaning.Class == class.Auth && e.takesClientKey:
		result.Note = "reached; it takes the client's key, so no more can be tested"
	case meaning.Class != class.OK:
		result.Fault = strings.TrimSuffix(fmt.Sprintf("%s (%d): %s", meaning.Class, meaning.Status, meaning.Message), ": ")
	}
	if key != "" { // some providers repeat the key that they refuse
		result.Fault = strings.ReplaceAll(result.Fault, key, "[key]")
	}
	result.Fault = header.Text(result.Fault, 200)
	return result
}

// send makes the call as Envoy would: through the same proxy, with the server's roots, and following no redirect.
func (call call) send(ctx context.Context, c *config.Config, provider int, keeper *credential.Keeper) (llm.Classification, error) {
	transport, scheme, err := transportTo(c.Servers[provider], c.ConnectTimeout)
	if err != nil {
		return llm.Classification{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, min(probeTimeout, c.Plan.Policy.Timeouts.Attempt), errors.New("no answer in time"))
	defer cancel()
	address := url.URL{Scheme: scheme, Host: c.Plan.Providers[provider].Host}
	out, err := http.NewRequestWithContext(ctx, call.method, address.String()+call.path, bytes.NewReader(call.body))
	if err != nil {
		return llm.Classification{}, err
	}
	for _, field := range call.headers {
		out.Header.Add(field[0], field[1])
	}
	if c.Plan.Providers[provider].Signed {
		if err := keeper.Sign(out, call.body, c.Servers[provider].Signing); err != nil {
			return llm.Classification{}, err
		}
	}
	reply, err := keeper.Route(transport).RoundTrip(out)
	if err != nil {
		return llm.Classification{}, err
	}
	defer reply.Body.Close()
	meaning, err := call.classify(reply)
	meaning.Message = string(request.WithoutSessionToken([]byte(meaning.Message)))
	return meaning, err
}

func (call call) classify(reply *http.Response) (llm.Classification, error) {
	body, err := io.ReadAll(io.LimitReader(reply.Body, maxReply))
	if err != nil {
		return llm.Classification{}, err
	}
	var headers header.List
	for name := range reply.Header {
		headers.Add(strings.ToLower(name), reply.Header.Get(name))
	}
	meaning, _ := llm.Classifier{Protocol: call.format, Rules: call.rules, Headers: headers, Now: time.Now()}.Classify(reply.StatusCode, body)
	switch {
	case meaning.Class != class.OK && (reply.StatusCode != http.StatusOK || llm.Present(llm.Parse(body).Get("error"))):
	case reply.StatusCode != http.StatusOK || !llm.Parse(body).IsObject():
		return meaning, fmt.Errorf("status %d with no answer in JSON; check the url", reply.StatusCode)
	case call.exchange != nil:
		if _, err := call.exchange.Reply(body, time.Now()); err != nil {
			return meaning, fmt.Errorf("its answer cannot be translated: %w", err)
		}
	case !llm.Parse(body).Get(call.answerAt).Exists():
		return meaning, fmt.Errorf("status 200 with JSON that is no %s reply; check the url", call.asked)
	}
	return meaning, nil
}

func transportTo(server config.Server, connect time.Duration) (transport *http.Transport, scheme string, err error) {
	transport = &http.Transport{
		DialContext:         (&net.Dialer{Timeout: connect}).DialContext,
		TLSClientConfig:     &tls.Config{MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout: connect,
	}
	if !server.TLS {
		return transport, "http", nil
	}
	if server.CAFile != "" {
		transport.TLSClientConfig.RootCAs, err = config.ReadRoots(server.CAFile)
	}
	return transport, "https", err
}
