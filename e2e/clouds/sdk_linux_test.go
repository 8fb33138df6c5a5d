package clouds

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/bedrock"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/vertex"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/smithy-go/eventstream"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// sdk is the official client, set up for one cloud.
type sdk struct{ anthropic.Client }

func (w *world) sdk(cloud option.RequestOption) sdk {
	return sdk{anthropic.NewClient(cloud, option.WithBaseURL(w.URL()), option.WithMaxRetries(0))}
}

// want makes a call, and checks its text and whether the SDK reports an error.
func (s *sdk) want(t *testing.T, model string, streams bool, text string, fails bool) {
	t.Helper()
	request := anthropic.MessageNewParams{Model: model, MaxTokens: 16, Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock("hi"))}}
	var (
		got string
		err error
	)
	if streams {
		stream := s.Messages.NewStreaming(t.Context(), request)
		for stream.Next() {
			got += stream.Current().Delta.Text
		}
		err = stream.Err()
	} else if message, failure := s.Messages.New(t.Context(), request); failure == nil {
		got = message.Content[0].Text
	} else {
		err = failure
	}
	if got != text || (err != nil && !errors.Is(err, io.EOF)) != fails {
		t.Errorf("%s: got %q and the error %v, want %q", model, got, err, text)
	}
}

func (w *world) outputTokens(target string) float64 {
	return harness.Must(w.Metrics()).Sum(metrics.Tokens, "target="+target, "kind=output")
}

func (w *world) testBedrockClient(t *testing.T) {
	probed := w.direct.Count()
	const model = "us.anthropic.claude-regional-v1:0"
	client := w.sdk(bedrock.WithConfig(aws.Config{Region: "eu-west-1", Credentials: credentials.NewStaticCredentialsProvider("AKIDCLIENT", "its-own", "its-token")}))
	east := func(step fake.Step) { w.east.Play(checked(t, w.issuer.checkSigned("us-east-1"), step)) }
	w.west.Play(checked(t, w.issuer.checkSigned("us-west-2"), claude("from west", allEvents, "")))

	east(claude("from east", allEvents, ""))
	client.want(t, model, false, "from east", false)
	client.want(t, model, true, "from east", false)
	east(claude("", 2, throttled))
	client.want(t, model, true, "from west", false)
	if tokens := w.outputTokens("west"); tokens != 7 {
		t.Errorf("%v output tokens were counted, not 7", tokens)
	}
	client.want(t, "anthropic.claude-anywhere", true, fake.Greeting("last"), false)
	guarded := sdk{anthropic.NewClient(append(client.Options, option.WithHeader("X-Amzn-Bedrock-GuardrailIdentifier", "strict"))...)}
	guarded.want(t, "anthropic.claude-anywhere", true, "", true)
	for _, tail := range []string{"", throttled[:20], frame("exception", "modelStreamErrorException", `{"message":"Broken."}`)} {
		east(claude("half", 3, tail))
		client.want(t, "anthropic.claude-regional-2", true, "half", true)
	}
	east(fake.Func(func(x *fake.Exchange) { // as AWS refuses a signature
		x.Send(http.StatusForbidden, "application/json", `{"message":"It should have been\nx-amz-security-token:`+x.Header.Get("X-Amz-Security-Token")+`\n"}`)
	}))
	refused := harness.Fetch(http.MethodPost, w.URL()+"/model/anthropic.claude-unrouted/invoke", `{"anthropic_version":"bedrock-2023-05-31"}`)
	if wantNoSecret(t, refused.Body); !strings.HasPrefix(refused.Body, `{"__type":"AccessDeniedException","message":"It should`) {
		t.Errorf("AWS's SDKs cannot read %v", refused)
	}
	if w.direct.Count() > probed {
		t.Error("a model's name on Bedrock was asked of another vendor")
	}
}

func (w *world) testConverse(t *testing.T) {
	answer := []string{
		frame("event", "messageStart", `{"role":"assistant"}`), frame("event", "contentBlockDelta", `{"delta":{"text":"hello"}}`),
		frame("event", "messageStop", `{"stopReason":"end_turn"}`), frame("event", "metadata", `{"usage":{"inputTokens":3,"outputTokens":5}}`),
	}
	stream := func(frames ...string) fake.Step {
		return fake.Raw(http.StatusOK, "application/vnd.amazon.eventstream", strings.Join(frames, ""))
	}
	want := func(types ...string) {
		t.Helper()
		reply := harness.Fetch(http.MethodPost, w.URL()+"/model/amazon.nova-2/converse-stream", `{"messages":[{"role":"user","content":[{"text":"hi"}]}]}`)
		var got []string
		for body := strings.NewReader(reply.Body); body.Len() > 0; {
			message, err := eventstream.NewDecoder().Decode(body, nil)
			harness.Check(t, err)
			got = append(got, message.Headers.Get(":"+message.Headers.Get(":message-type").String()+"-type").String())
		}
		if !slices.Equal(got, types) {
			t.Errorf("got the frames %v, want %v", got, types)
		}
	}
	before := w.outputTokens("west")
	w.east.Play(stream(answer[0], frame("exception", "serviceUnavailableException", `{"message":"Busy."}`)))
	w.west.Play(checked(t, w.issuer.checkSigned("us-west-2"), stream(answer...)))
	want("messageStart", "contentBlockDelta", "messageStop", "metadata")
	if tokens := w.outputTokens("west") - before; tokens != 5 || lastHit(w.west).Path != "/model/amazon.nova-2/converse-stream" {
		t.Errorf("%v output tokens were counted for %s", tokens, lastHit(w.west).Path)
	}
	w.east.Play(stream(answer[:2]...))
	want("messageStart", "contentBlockDelta", "internalServerException")
}

func (w *world) testVertexClient(t *testing.T) {
	own := &google.Credentials{TokenSource: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: "the-client's-own"})}
	client := w.sdk(vertex.WithCredentials(t.Context(), "europe-west1", "its-project", own))
	play := func(steps ...fake.Step) { w.google.Play(checked(t, w.issuer.checkBearer, fake.Sequence(steps...))) }
	const overloaded = "event: error\ndata: {\"type\":\"error\",\"error\":{\"type\":\"overloaded_error\",\"message\":\"Overloaded\"}}\n\n"

	play(claude("", 1, overloaded), claude("from google", allEvents, ""))
	client.want(t, "claude-vertex@2025", true, "from google", false)
	client.want(t, "claude-vertex@2025", false, "from google", false)
	if path := lastHit(w.google).Path; path != "/v1/projects/acme/locations/us-east5/publishers/anthropic/models/claude-vertex@2025:rawPredict" {
		t.Errorf("the call went to %s", path)
	}
	play(claude("half", 3, ""))
	client.want(t, "claude-vertex@2025", true, "half", true)
	play(fake.Fail(class.Overloaded))
	w.direct.Play(fake.Strict(fake.OK))
	client.want(t, "claude-anywhere", true, fake.Greeting("direct"), false)
}
