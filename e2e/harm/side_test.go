//go:build harm

package harm

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

const primary, backup = "primary", "backup"

// side is one playing of a scenario, with providers of its own.
type side struct {
	scenario
	t         *testing.T
	providers [2]*fake.Provider
	gateway   *harness.Gateway // nil: calls go straight to the primary
	addr      string
	transport *http.Transport
	stalled   []net.Conn

	mu                      sync.Mutex
	calls, served, byBackup int
	loss                    error // the last
}

func newSide(t *testing.T, s scenario) *side {
	first := harness.Fake(t, fake.Options{Name: primary, Step: s.primary(), Forget: true})
	return &side{
		scenario: s, t: t, providers: [2]*fake.Provider{first, harness.Provider(t, backup, nil)},
		addr: first.Addr(), transport: http.DefaultTransport.(*http.Transport).Clone(),
	}
}

func (s *side) attempts() int { return s.providers[0].Count() + s.providers[1].Count() }

func (s *side) hangUp() {
	s.transport.CloseIdleConnections()
	for _, conn := range s.stalled {
		_ = conn.Close()
	}
}

// caller is an application. Its zero value asks for whole answers, and its calls count.
type caller struct {
	name     string // its key, and the start of each prompt
	stream   bool
	size     int           // bytes of further text in each prompt
	patience time.Duration // after which its user leaves, unannounced; zero: six minutes
	retries  int           // zero: the SDK's default
	ignored  bool          // its calls only set the scene
	keeps    bool          // only the primary's answers count
	// ask, if set, takes the place of a chat.
	ask func(ctx context.Context, client openai.Client, model, prompt string) (string, error)
}

// offer begins n calls, one each gap, and waits for them all.
func (s *side) offer(c caller, n int, gap time.Duration) {
	var calls sync.WaitGroup
	for i := range n {
		calls.Go(func() {
			time.Sleep(time.Duration(i) * gap)
			ctx, cancel := context.WithTimeout(s.t.Context(), cmp.Or(c.patience, 6*time.Minute))
			defer cancel()
			if text, err := s.ask(ctx, c, fmt.Sprint(c.name, " asks question ", i, strings.Repeat(".", c.size))); !c.ignored {
				s.count(c, text, err)
			}
		})
	}
	calls.Wait()
}

func (s *side) count(c caller, text string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls++
	switch {
	case err != nil:
		s.loss = err
	case text == fake.Greeting(primary):
		s.served++
	case text == fake.Greeting(backup) && !c.keeps:
		s.served++
		s.byBackup++
	default:
		s.loss = fmt.Errorf("the answer %q", text)
	}
}

// ask makes one call with the scenario's SDK, and returns the text of the answer.
func (s *side) ask(ctx context.Context, c caller, prompt string) (string, error) {
	key, client := "sk-"+c.name, &http.Client{Transport: s.transport}
	if s.anthropic {
		options := []anthropicoption.RequestOption{
			anthropicoption.WithoutEnvironmentDefaults(), anthropicoption.WithBaseURL("http://" + s.addr),
			anthropicoption.WithAPIKey(key), anthropicoption.WithHTTPClient(client),
		}
		if c.retries > 0 {
			options = append(options, anthropicoption.WithMaxRetries(c.retries))
		}
		return streamMessage(ctx, anthropic.NewClient(options...), s.model, prompt)
	}
	sdk := openai.NewClient(option.WithBaseURL("http://"+s.addr+"/v1"), option.WithAPIKey(key), option.WithHTTPClient(client))
	switch {
	case c.ask != nil:
		return c.ask(ctx, sdk, s.model, prompt)
	case c.stream:
		return streamChat(ctx, sdk, s.model, prompt)
	}
	return chat(ctx, sdk, question(s.model, prompt))
}

func question(model, prompt string) openai.ChatCompletionNewParams {
	return openai.ChatCompletionNewParams{Model: model, Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(prompt)}}
}

func chat(ctx context.Context, client openai.Client, params openai.ChatCompletionNewParams, options ...option.RequestOption) (string, error) {
	answer, err := client.Chat.Completions.New(ctx, params, options...)
	if err != nil || len(answer.Choices) == 0 {
		return "", err
	}
	return answer.Choices[0].Message.Content, nil
}

func streamChat(ctx context.Context, client openai.Client, model, prompt string) (text string, _ error) {
	chunks := client.Chat.Completions.NewStreaming(ctx, question(model, prompt))
	defer chunks.Close()
	for chunks.Next() {
		for _, choice := range chunks.Current().Choices {
			text += choice.Delta.Content
		}
	}
	return text, chunks.Err()
}

func streamMessage(ctx context.Context, client anthropic.Client, model, prompt string) (text string, _ error) {
	events := client.Messages.NewStreaming(ctx, anthropic.MessageNewParams{
		Model: model, MaxTokens: 1024, Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(prompt))},
	})
	defer events.Close()
	for events.Next() {
		text += events.Current().Delta.Text
	}
	return text, events.Err()
}

// behindABalancer has every connection cut after a minute in which no byte came, as load balancers do.
func (s *side) behindABalancer() {
	s.transport.DialContext = func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, addr)
		return balanced{conn}, err
	}
}

type balanced struct{ net.Conn }

func (c balanced) Read(into []byte) (int, error) {
	_ = c.SetReadDeadline(time.Now().Add(time.Minute)) // the read fails too, if this does
	return c.Conn.Read(into)
}
