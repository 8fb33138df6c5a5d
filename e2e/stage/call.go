package stage

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/e2e/rig"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
)

// Provider starts a fake provider for the length of the test, with TLS if a certificate is given.
func Provider(t *testing.T, name string, certificate *tls.Certificate) *fake.Provider {
	t.Helper()
	provider := Must(fake.Start(fake.Options{Name: name, TLS: certificate}))
	t.Cleanup(provider.Close)
	return provider
}

// Call is a streamed chat completion.
type Call struct {
	URL     string // without a path
	Host    string // empty: that of the URL
	Model   string
	Prompt  string
	Headers map[string]string
	TLS     *tls.Config
}

// Reply is what a request got. Where it got nothing, Status is zero and Body says why.
type Reply struct {
	Status int
	Header http.Header
	Body   string
}

func (r Reply) String() string { return fmt.Sprintf("%d %v %.500s", r.Status, r.Header, r.Body) }

// Get asks for a page.
func Get(url string) Reply { return Fetch(http.MethodGet, url, "") }

// Fetch makes any request. Its body, if it has one, is JSON.
func Fetch(method, url, body string) Reply {
	return exchange(newRequest(method, url, body), nil, func() {})
}

// Send makes the call.
func (c Call) Send() Reply { return c.SendAnd(func() {}) }

// SendAnd makes the call, and does something between the reply's headers and its body.
func (c Call) SendAnd(onHeaders func()) Reply {
	body := fmt.Sprintf(`{"model":%q,"stream":true,"messages":[{"role":"user","content":%q}]}`, c.Model, "Hello. "+c.Prompt)
	request := newRequest(http.MethodPost, c.URL+"/v1/chat/completions", body)
	request.Host = c.Host
	for name, value := range c.Headers {
		request.Header.Set(name, value)
	}
	return exchange(request, c.TLS, onHeaders)
}

func newRequest(method, url, body string) *http.Request {
	request := Must(http.NewRequest(method, url, strings.NewReader(body)))
	if body != "" {
		request.Header.Set("Content-Type", "application/json")
	}
	return request
}

func exchange(request *http.Request, config *tls.Config, onHeaders func()) Reply {
	client := http.Client{Timeout: rig.Patience, Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: config}}
	response, err := client.Do(request)
	if err != nil {
		return Reply{Body: err.Error()}
	}
	defer response.Body.Close()
	onHeaders()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return Reply{Body: err.Error()}
	}
	return Reply{response.StatusCode, response.Header, string(body)}
}

// Text returns what the stream said.
func (r Reply) Text() string {
	var text strings.Builder
	for line := range strings.Lines(r.Body) {
		text.WriteString(gjson.Get(strings.TrimPrefix(line, "data:"), "choices.0.delta.content").Str)
	}
	return text.String()
}

// FallsBack makes the call while the primary is overloaded, and checks that the backup streams the answer after
// so many attempts in all. It returns the request as the backup saw it.
func (c Call) FallsBack(t *testing.T, primary, backup *fake.Provider, attempts int) fake.Hit {
	t.Helper()
	// The backup holds back all but its first word until the client has a reply, so a proxy that buffers hangs.
	committed := make(chan struct{})
	primary.Play(fake.Fail(class.Overloaded))
	backup.Play(fake.Answer{Gate: committed})
	before := primary.Count() + backup.Count()
	reply := c.SendAnd(func() { close(committed) })
	if reply.Status != http.StatusOK || reply.Text() != fake.Greeting(backup.Name()) {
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
