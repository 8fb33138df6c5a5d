package teams

import (
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	traces "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/outrigger-dev/outrigger/internal/cli/status"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// collector keeps what it is sent by OTLP.
type collector struct {
	mu       sync.Mutex
	received []byte // messages that are joined read as one
}

func (c *collector) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	if body, err := io.ReadAll(r.Body); err == nil && r.URL.Path == "/v1/traces" {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.received = append(c.received, body...)
	}
}

// span is a span's name, id, parent and attributes.
type span map[string]string

func (c *collector) trace(t *testing.T, id string) (spans []span) {
	t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	var data traces.TracesData
	harness.Check(t, proto.Unmarshal(c.received, &data))
	if text := string(c.received); strings.Contains(text, "sk-team") || strings.Contains(text, "Hello") {
		t.Fatalf("a key or a prompt is in %v", &data)
	}
	for _, resource := range data.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			for _, s := range scope.GetSpans() {
				found := span{"name": s.GetName(), "id": hex.EncodeToString(s.GetSpanId()), "parent": hex.EncodeToString(s.GetParentSpanId())}
				for _, attribute := range s.GetAttributes() {
					found[attribute.GetKey()] = attribute.GetValue().GetStringValue()
				}
				if hex.EncodeToString(s.GetTraceId()) == id {
					spans = append(spans, found)
				}
			}
		}
	}
	return spans
}

func wantSpan(t *testing.T, spans []span, want span) span {
	t.Helper()
	i := slices.IndexFunc(spans, func(s span) bool {
		for name, value := range want {
			if s[name] != value {
				return false
			}
		}
		return true
	})
	if i < 0 {
		t.Fatalf("no span has %v among %v", want, spans)
	}
	return spans[i]
}

func TestTeamsOnRealEnvoy(t *testing.T) {
	var spans collector
	otlp, provider := httptest.NewServer(&spans), harness.Provider(t, "a", nil)
	defer otlp.Close()
	keyFile := harness.WriteFile(t, filepath.Join(t.TempDir(), "search"), []byte("sk-team-old\n"))
	gateway := harness.Start(t, harness.Options{Config: harness.Map{
		"providers": harness.Map{"a": harness.Entry(provider, harness.Map{"key_env": harness.KeyEnv, "price": harness.Map{"input": 3, "output": 15}})},
		"clients":   harness.Map{"search": harness.Map{"key_file": keyFile}, "agents": harness.Map{"principal": "cluster.local/*"}},
		"log":       "calls", "otel": harness.Map{"endpoint": otlp.URL}, "retry": harness.Map{"base": "1ms"},
	}})
	call := func(name, value string) harness.Reply {
		return harness.Call{URL: gateway.URL(), Model: "m", Headers: map[string]string{name: value}}.Send()
	}

	t.Run("a call has a line, a price and spans", func(t *testing.T) {
		const trace, parent = "5ca1ab1e5ca1ab1e5ca1ab1e5ca1ab1e", "abababababababab"
		provider.Play(fake.Fail(class.Overloaded), fake.Answer{Usage: fake.Usage{Input: 1000, Output: 200}})
		traced := harness.Call{URL: gateway.URL(), Model: "m", Headers: map[string]string{"x-api-key": "sk-team-old", "traceparent": "00-" + trace + "-" + parent + "-01"}}
		if reply := traced.Send(); reply.Status != http.StatusOK {
			t.Fatal(reply)
		}
		harness.Get(gateway.URL() + "/v1/files?key=sk-team-old")
		harness.Await(t, "the call's line", func() bool {
			return slices.ContainsFunc(gateway.Journal(), func(l journal.Line) bool {
				return l.Call != nil && l.Client == "search" && l.CostUSD != nil && *l.CostUSD == 0.006 && l.RescuedBy == "retry"
			})
		})
		harness.Await(t, "the client in status", func() bool {
			report, err := status.Read(t.Context(), gateway.AdminAddr)
			return err == nil && report.Saved.Retry == 1 &&
				slices.ContainsFunc(report.Clients, func(c status.Client) bool { return c.Name == "search" && c.Usage.Cost == 6000 })
		})
		harness.Await(t, "three spans", func() bool { return len(spans.trace(t, trace)) == 3 })
		all := spans.trace(t, trace)
		whole := wantSpan(t, all, span{"name": "outrigger call", "parent": parent, "outrigger.target": "a/m", "outrigger.attempts": "2"})
		wantSpan(t, all, span{"name": "chat m", "parent": whole["id"], "outrigger.attempt": "1", "error.type": "overloaded"})
		wantSpan(t, all, span{
			"name": "chat m", "parent": whole["id"], "error.type": "", "gen_ai.request.model": "m", "outrigger.client": "search",
			"gen_ai.usage.input_tokens": "1000", "gen_ai.usage.output_tokens": "200", "outrigger.cost_usd": "0.006",
		})
	})
	t.Run("a caller cannot state its own identity", func(t *testing.T) {
		if reply := call(header.Principal, "spiffe://cluster.local/ns/agents/sa/one"); reply.Status != http.StatusUnauthorized {
			t.Error(reply)
		}
	})
	t.Run("a key is rotated with no restart", func(t *testing.T) {
		harness.WriteFile(t, keyFile, []byte("sk-team-new\n"))
		harness.Await(t, "the new key alone", func() bool {
			return call("x-api-key", "sk-team-new").Status == http.StatusOK && call("x-api-key", "sk-team-old").Status == http.StatusUnauthorized
		})
	})
	t.Run("a collector that is down costs no call", func(t *testing.T) {
		spans.trace(t, "")
		otlp.Close()
		harness.Await(t, "an export that fails", func() bool {
			if reply := call("x-api-key", "sk-team-new"); reply.Status != http.StatusOK && reply.Status != http.StatusUnauthorized {
				t.Fatal(reply)
			}
			failures := harness.Must(gateway.Admin("/stats?filter=otel.*upstream_cx_connect_fail"))
			return failures != "" && !strings.HasSuffix(failures, ": 0\n")
		})
		if reply := call("x-api-key", "sk-team-new"); reply.Status != http.StatusOK {
			t.Error(reply)
		}
	})
}
