package e2e

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/coder/websocket"
	"github.com/openai/openai-go/v3"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

func TestListingModels(t *testing.T) {
	tests := table{t: t}
	tests.add("openai", setup{a: fake.Sequence(down, fake.OK), byHost: true}, func(t *testing.T, s *scene) {
		s.withOpenAI(ask{}, func(ctx context.Context, client openai.Client, _ *reply) error {
			_, err := client.Models.List(ctx)
			return err
		}).ok().mentions(s.a.Name())
		hit := s.hit(s.a, 1)
		equal(t, "the request", hit.Method+" "+hit.Path, "GET /v1/models")
		s.wantKeys(s.a, keyA)
	})
	tests.add("anthropic", setup{api: plan.Anthropic, a: fake.OK, byHost: true}, func(t *testing.T, s *scene) {
		s.withAnthropic(ask{}, func(ctx context.Context, client anthropic.Client, _ *reply) error {
			_, err := client.Models.List(ctx, anthropic.ModelListParams{Limit: anthropic.Int(3)})
			return err
		}).ok().mentions(s.a.Name())
		hit := s.hit(s.a, 0)
		equal(t, "the request", hit.Path+"?"+hit.Query, "/v1/models?limit=3")
		equal(t, "the key", hit.Header.Get("X-Api-Key"), keyA)
	})
	tests.run()
}

func TestAnUploadLargerThanMaxBodyStreamsThroughOnce(t *testing.T) {
	s := start(t, setup{on: guarded, a: fake.Sequence(fake.OK, down), b: fake.OK, byHost: true})
	file := bytes.Repeat([]byte("0123456789abcdef"), 12<<20/16)
	upload := func() *reply {
		return s.withOpenAI(ask{}, func(ctx context.Context, client openai.Client, _ *reply) error {
			_, err := client.Files.New(ctx, openai.FileNewParams{File: bytes.NewReader(file), Purpose: openai.FilePurposeBatch})
			return err
		})
	}
	upload().ok()
	equal(t, "that the file arrived whole", bytes.Contains(s.hit(s.a, 0).Body, file), true)
	upload().fails(http.StatusInternalServerError)
	s.wantHits(2, 0)
}

func TestALargeDownloadPassesWhole(t *testing.T) {
	file := strings.Repeat("0123456789abcdef", 12<<20/16)
	s := start(t, setup{on: guarded, a: fake.Raw(http.StatusOK, "application/octet-stream", file), byHost: true})
	r := s.send(http.MethodGet, "/v1/files/file-1/content", nil, ask{}).ok()
	equal(t, "that the file arrived whole", r.body.String() == file, true)
}

func TestWebSocket(t *testing.T) {
	echo := fake.Func(func(x *fake.Exchange) {
		if conn, err := websocket.Accept(x.Writer, x.Request, nil); err == nil {
			socket := websocket.NetConn(x.Request.Context(), conn, websocket.MessageText)
			_, _ = io.Copy(socket, socket)
			_ = socket.Close()
		}
	})
	s := start(t, setup{a: echo, byHost: true})
	ctx, cancel := context.WithTimeout(t.Context(), soon)
	defer cancel()
	conn, _, err := websocket.Dial(ctx, s.gateway.URL()+"/v1/realtime?intent=test", &websocket.DialOptions{ //nolint:bodyclose // Dial closes it
		Host: s.host, HTTPHeader: http.Header{"Authorization": {"Bearer " + clientKey}},
	})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.CloseNow() }()
	for _, message := range []string{"one", `{"error":{"message":"only text"}}`} {
		if err := conn.Write(ctx, websocket.MessageText, []byte(message)); err != nil {
			t.Fatal(err)
		}
		_, echoed, err := conn.Read(ctx)
		equal(t, "the error", err, nil)
		equal(t, "the echo", string(echoed), message)
	}
	s.wantHits(1)
	s.wantKeys(s.a, keyA)
}

// With trailers, no piece of a body is marked as its last.
func TestTrailers(t *testing.T) {
	tests := table{t: t}
	var h2c http.Protocols
	h2c.SetUnencryptedHTTP2(true)
	for name, over := range map[string]*http.Transport{"http1": transport, "http2": {Protocols: &h2c, DisableKeepAlives: true}} {
		tests.add(label("of_a_request", name), setup{a: down, b: fake.OK}, func(t *testing.T, s *scene) {
			s.exchange(ask{over: over}, func(ctx context.Context, client *http.Client, _ *reply) error {
				body := io.MultiReader(strings.NewReader(`{"messages":[],`), strings.NewReader(`"model":"`+s.name+`"}`))
				request := harness.Must(http.NewRequestWithContext(ctx, http.MethodPost, s.gateway.URL()+"/v1/chat/completions", body))
				request.Header.Set("Content-Type", "application/json")
				request.Trailer = http.Header{"X-Checksum": {"1"}}
				return drain(client, request)
			}).ok().mentions(s.b.Name())
			equal(t, "the body", string(s.hit(s.b, 0).Body), `{"messages":[],"model":"backup"}`)
		})
	}

	ca, trust := privateCA(t)
	trailed := func(step fake.Step) fake.Step { return fake.WithTrailer(step, "X-Checksum", "1") }
	for name, with := range map[string]setup{"http1": {}, "http2": {aTLS: harness.Must(ca.Issue("127.0.0.1")), aWith: trust}} {
		with.a = fake.Sequence(
			trailed(down), trailed(fake.OK),
			trailed(fake.Answer{Fault: fake.EarlyEnd}), trailed(fake.OK),
			trailed(fake.Answer{Fault: fake.EarlyEnd, After: 1}),
		)
		tests.add(label("of_a_reply", name), with, func(_ *testing.T, s *scene) {
			s.call(ask{}).from(s.a)
			s.call(streamed).from(s.a)
			s.call(streamed).breaks("hello ")
			s.wantHits(5)
		})
	}
	tests.run()
}
