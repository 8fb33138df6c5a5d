package e2e

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/openai/openai-go/v3"
	openaioption "github.com/openai/openai-go/v3/option"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// ask is one call. Its zero value is a short question that is answered whole.
type ask struct {
	stream   bool
	prompt   string
	key      string
	host     string
	headers  map[string]string
	fields   object        // set in the body, by their sjson paths
	retries  int           // the SDK's own
	timeout  time.Duration // the SDK's own
	onText   func()        // called for each piece of streamed text
	hangUp   <-chan struct{}
	hangUpAt string // the client leaves once the body holds this
	over     *http.Transport
}

var streamed = ask{stream: true}

// object spells JSON.
type object = map[string]any

// exchange has send make a call through an HTTP client that records the reply.
func (s *scene) exchange(q ask, send func(ctx context.Context, client *http.Client, r *reply) error) *reply {
	ctx, cancel := context.WithTimeout(s.t.Context(), longestCall)
	defer cancel()
	go func() {
		select {
		case <-q.hangUp:
			cancel()
		case <-ctx.Done():
		}
	}()
	r := &reply{t: s.t, api: s.api, onText: q.onText, sent: time.Now()}
	r.err = send(ctx, &http.Client{Transport: recorder{s, q, r, cancel}}, r)
	r.took = time.Since(r.sent)
	return r
}

// A new connection for each call spreads the calls over Envoy's workers.
var transport = &http.Transport{DisableKeepAlives: true}

// recorder keeps the last reply that an SDK got, as it came over the wire.
type recorder struct {
	scene  *scene
	q      ask
	into   *reply
	hangUp func()
}

func (rec recorder) RoundTrip(request *http.Request) (*http.Response, error) {
	rec.scene.sent.Add(1)
	request.Host = cmp.Or(rec.q.host, rec.scene.host, request.Host)
	response, err := cmp.Or(rec.q.over, transport).RoundTrip(request)
	if err == nil {
		rec.into.status, rec.into.header, rec.into.body = response.StatusCode, response.Header, bytes.Buffer{}
		response.Body = struct {
			io.Reader
			io.Closer
		}{io.TeeReader(response.Body, rec), response.Body}
	}
	return response, err
}

func (rec recorder) Write(piece []byte) (int, error) {
	rec.into.body.Write(piece)
	if rec.q.hangUpAt != "" && bytes.Contains(rec.into.body.Bytes(), []byte(rec.q.hangUpAt)) {
		rec.hangUp()
	}
	return len(piece), nil
}

// withOpenAI makes any call of OpenAI's SDK.
func (s *scene) withOpenAI(q ask, call func(context.Context, openai.Client, *reply) error) *reply {
	return s.exchange(q, func(ctx context.Context, client *http.Client, r *reply) error {
		options := []openaioption.RequestOption{
			openaioption.WithBaseURL(s.gateway.URL() + "/v1"), openaioption.WithAPIKey(cmp.Or(q.key, clientKey)),
			openaioption.WithHTTPClient(client), openaioption.WithMaxRetries(q.retries), openaioption.WithRequestTimeout(q.timeout),
		}
		for name, value := range q.headers {
			options = append(options, openaioption.WithHeader(name, value))
		}
		for path, value := range q.fields {
			options = append(options, openaioption.WithJSONSet(path, value))
		}
		return call(ctx, openai.NewClient(options...), r)
	})
}

// withAnthropic makes any call of Anthropic's SDK.
func (s *scene) withAnthropic(q ask, call func(context.Context, anthropic.Client, *reply) error) *reply {
	return s.exchange(q, func(ctx context.Context, client *http.Client, r *reply) error {
		options := []anthropicoption.RequestOption{
			anthropicoption.WithoutEnvironmentDefaults(),
			anthropicoption.WithBaseURL(s.gateway.URL()), anthropicoption.WithAPIKey(cmp.Or(q.key, clientKey)),
			anthropicoption.WithHTTPClient(client), anthropicoption.WithMaxRetries(q.retries), anthropicoption.WithRequestTimeout(q.timeout),
		}
		for name, value := range q.headers {
			options = append(options, anthropicoption.WithHeader(name, value))
		}
		for path, value := range q.fields {
			options = append(options, anthropicoption.WithJSONSet(path, value))
		}
		return call(ctx, anthropic.NewClient(options...), r)
	})
}

// call asks for a chat completion or a message, through the SDK of the scene's API.
func (s *scene) call(q ask) *reply {
	prompt := cmp.Or(q.prompt, "Say hello.")
	if s.api == plan.Anthropic {
		return s.withAnthropic(q, func(ctx context.Context, client anthropic.Client, r *reply) error {
			_, err := r.message(ctx, client, q.stream, s.messageParams(prompt))
			return err
		})
	}
	return s.withOpenAI(q, func(ctx context.Context, client openai.Client, r *reply) error {
		_, err := r.completion(ctx, client, q.stream, s.chatParams(prompt))
		return err
	})
}

func (s *scene) chatParams(prompt string) openai.ChatCompletionNewParams {
	return openai.ChatCompletionNewParams{Model: s.name, Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(prompt)}}
}

func (s *scene) messageParams(prompt string) anthropic.MessageNewParams {
	return anthropic.MessageNewParams{
		Model: s.name, MaxTokens: 16,
		Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(prompt))},
	}
}

func (r *reply) completion(ctx context.Context, client openai.Client, stream bool, params openai.ChatCompletionNewParams) (*openai.ChatCompletion, error) {
	if !stream {
		completion, err := client.Chat.Completions.New(ctx, params)
		if err == nil && len(completion.Choices) > 0 {
			r.hear(completion.Choices[0].Message.Content)
		}
		return completion, err
	}
	var whole openai.ChatCompletionAccumulator
	chunks := client.Chat.Completions.NewStreaming(ctx, params)
	defer func() { _ = chunks.Close() }()
	for chunks.Next() {
		whole.AddChunk(chunks.Current())
		for _, choice := range chunks.Current().Choices {
			r.hear(choice.Delta.Content)
		}
	}
	return &whole.ChatCompletion, chunks.Err()
}

func (r *reply) message(ctx context.Context, client anthropic.Client, stream bool, params anthropic.MessageNewParams) (*anthropic.Message, error) {
	if !stream {
		message, err := client.Messages.New(ctx, params)
		if err == nil && len(message.Content) > 0 {
			r.hear(message.Content[0].Text)
		}
		return message, err
	}
	var whole anthropic.Message
	events := client.Messages.NewStreaming(ctx, params)
	defer func() { _ = events.Close() }()
	for events.Next() {
		if err := whole.Accumulate(events.Current()); err != nil {
			return nil, err
		}
		r.hear(events.Current().Delta.Text)
	}
	return &whole, events.Err()
}

// send makes a request that no SDK here would. Of q it takes the key, host, headers and hangUp.
func (s *scene) send(method, path string, body io.Reader, q ask) *reply {
	return s.exchange(q, func(ctx context.Context, client *http.Client, _ *reply) error {
		request := harness.Must(http.NewRequestWithContext(ctx, method, s.gateway.URL()+path, body))
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set(keyHeader(s.api, cmp.Or(q.key, clientKey)))
		for name, value := range q.headers {
			request.Header.Set(name, value)
		}
		return drain(client, request)
	})
}

// post sends a body in which $model is the scene's model.
func (s *scene) post(path, body string) *reply {
	return s.send(http.MethodPost, path, strings.NewReader(strings.ReplaceAll(body, "$model", s.name)), ask{})
}

func drain(client *http.Client, request *http.Request) error {
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

// keyHeader returns the header in which an API takes a key.
func keyHeader(api plan.API, key string) (name, value string) {
	switch api {
	case plan.Anthropic:
		return "X-Api-Key", key
	case plan.Gemini:
		return "X-Goog-Api-Key", key
	default:
		return "Authorization", "Bearer " + key
	}
}

// chatPath is where each API takes a conversation.
var chatPath = map[plan.API]string{plan.OpenAI: "/v1/chat/completions", plan.Anthropic: "/v1/messages"}

// begin starts n calls at once. The function that it returns waits for their replies.
func (s *scene) begin(n int, q ask) func() replies {
	all := make(replies, n)
	var running sync.WaitGroup
	for i := range all {
		running.Go(func() { all[i] = s.call(q) })
	}
	return func() replies {
		running.Wait()
		return all
	}
}

// together makes n calls at once.
func (s *scene) together(n int, q ask) replies { return s.begin(n, q)() }

// inTurn makes n calls, one after the other.
func (s *scene) inTurn(n int, q ask) replies {
	all := make(replies, n)
	for i := range all {
		all[i] = s.call(q)
	}
	return all
}
