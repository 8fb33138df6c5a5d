package harness

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
)

// Call is a streamed chat completion.
type Call struct {
	URL     string // without a path
	Host    string // empty: that of the URL
	Model   string
	Prompt  string
	Headers map[string]string
	TLS     *tls.Config
}

// Send makes the call.
func (c Call) Send() Reply { return c.SendAnd(func() {}) }

// SendAnd makes the call, on a connection of its own, and does something when the first token has come.
func (c Call) SendAnd(then func()) Reply {
	request := Request{
		API: Chat, Method: http.MethodPost, Path: Chat.path(c.Model, true),
		Header: http.Header{"Content-Type": {"application/json"}, "Host": {c.Host}},
		Body:   fmt.Appendf(nil, `{"model":%q,"stream":true,"messages":[{"role":"user","content":%q}]}`, c.Model, "Hello. "+c.Prompt),
	}
	for name, value := range c.Headers {
		request.Header.Set(name, value)
	}
	client := newClient(c.URL, &http.Transport{DisableKeepAlives: true, TLSClientConfig: c.TLS})
	return client.Do(context.Background(), request, sync.OnceFunc(then))
}

// FallsBack makes the call while the primary is overloaded, and checks that the backup streams the answer after
// so many attempts in all. It returns the request as the backup saw it.
func (c Call) FallsBack(t *testing.T, primary, backup *fake.Provider, attempts int) fake.Hit {
	t.Helper()
	// The backup holds back all but its first word until the client has it, so a proxy that buffers hangs.
	committed := make(chan struct{})
	primary.Play(fake.Fail(class.Overloaded))
	backup.Play(fake.Answer{Gate: committed})
	before := primary.Count() + backup.Count()
	reply := c.SendAnd(func() { close(committed) })
	if reply.Status != http.StatusOK || reply.Text != fake.Greeting(backup.Name()) {
		t.Fatalf("the backup did not answer: %v", reply)
	}
	if said, made := reply.Header.Get(header.Attempts), primary.Count()+backup.Count()-before; said != fmt.Sprint(attempts) || made != attempts {
		t.Errorf("the providers saw %d attempts and the reply says %q, want %d", made, said, attempts)
	}
	hit := backup.Hits()[backup.Count()-1]
	for name := range hit.Header {
		if name = strings.ToLower(name); strings.HasPrefix(name, "x-envoy-") || strings.HasPrefix(name, "x-outrigger-") || name == "x-forwarded-client-cert" {
			t.Errorf("the header %s reached the provider", name)
		}
	}
	return hit
}

// Steering returns the headers with which a client would have Envoy repeat a call, or cut it short.
func Steering() map[string]string {
	return map[string]string{
		"x-envoy-retry-on": "5xx", "x-envoy-max-retries": "3", "x-envoy-upstream-rq-timeout-ms": "1",
		"x-envoy-attempt-count": "99", header.Cluster: "nowhere",
		"x-forwarded-for": "10.0.0.1", // Envoy heeds the others where it takes the caller for an internal one
	}
}
