package e2e

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/openai/openai-go/v3"
	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

var encodings = []string{"gzip", "zstd"}

func pack(encoding, text string) []byte {
	var packed bytes.Buffer
	var packer io.WriteCloser = gzip.NewWriter(&packed)
	if encoding == "zstd" {
		packer = harness.Must(zstd.NewWriter(&packed))
	}
	harness.Must(io.WriteString(packer, text))
	harness.Must(0, packer.Close())
	return packed.Bytes()
}

// unpacked returns a request's body as a provider would read it.
func unpacked(hit fake.Hit) []byte {
	var body io.Reader = bytes.NewReader(hit.Body)
	switch hit.Header.Get("Content-Encoding") {
	case "gzip":
		body = harness.Must(gzip.NewReader(body))
	case "zstd":
		body = harness.Must(zstd.NewReader(body, zstd.WithDecoderConcurrency(1)))
	}
	return harness.Must(io.ReadAll(body))
}

func (s *scene) postEncoded(encoding string, body []byte) *reply {
	return s.send(http.MethodPost, "/v1/chat/completions", bytes.NewReader(body), ask{headers: map[string]string{"Content-Encoding": encoding}})
}

func (s *scene) question(prompt string) string {
	return `{"messages":[{"role":"user","content":"` + prompt + `"}],"model":"` + s.name + `"}`
}

func TestACompressedCallIsRoutedRetriedAndMoved(t *testing.T) {
	tests := table{t: t}
	for _, encoding := range encodings {
		for _, backup := range apis {
			tests.add(label(encoding, backup), setup{a: down, b: fake.OK, bWith: "api: " + string(backup)}, func(t *testing.T, s *scene) {
				question := s.question(promptOf(100_000))
				s.postEncoded(encoding, pack(encoding, question)).ok().mentions(fake.Greeting(s.b.Name()))
				s.wantHits(3, 1)
				equal(t, "the primary's last body", string(unpacked(s.hit(s.a, 2))), question)
				moved := unpacked(s.hit(s.b, 0))
				equal(t, "the backup's model", gjson.GetBytes(moved, "model").Str, "backup")
				equal(t, "that the backup got the prompt", bytes.Contains(moved, []byte(promptOf(100_000))), true)
			})
		}
	}
	tests.run()
}

func TestACallWhoseModelCannotBeReadIsRefused(t *testing.T) {
	tests := table{t: t}
	for _, encoding := range encodings {
		tests.add(encoding, setup{on: guarded, a: fake.OK}, func(_ *testing.T, s *scene) {
			s.postEncoded(encoding, pack(encoding, s.question(promptOf(1<<20)))).fails(http.StatusRequestEntityTooLarge)
			packed := pack(encoding, s.question("Hello."))
			s.postEncoded(encoding, packed[:len(packed)/2]).fails(http.StatusBadRequest)
			s.postEncoded("br", packed).fails(http.StatusBadRequest, http.StatusUnsupportedMediaType)
			s.wantHits(0)
		})
	}
	tests.run()
}

func TestAMalformedBodyIsRefusedWhereRoutesDependOnItsModel(t *testing.T) {
	s := start(t, setup{a: fake.OK})
	s.post("/v1/chat/completions", "hello").fails(http.StatusBadRequest).mentions("model")
}

func TestAMultipartCallIsRoutedRetriedAndMoved(t *testing.T) {
	sound := strings.Repeat("\x00\xff\r\n--name=\"model\"\r\n", 20_000)
	s := start(t, setup{a: down, b: fake.Raw(http.StatusOK, "application/json", `{"text":"Heard."}`)})
	s.withOpenAI(ask{}, func(ctx context.Context, client openai.Client, _ *reply) error {
		_, err := client.Audio.Transcriptions.New(ctx, openai.AudioTranscriptionNewParams{Model: s.name, File: strings.NewReader(sound)})
		return err
	}).ok().mentions("Heard.")
	s.wantHits(3, 1)
	for model, hit := range map[string]fake.Hit{s.name: s.hit(s.a, 2), "backup": s.hit(s.b, 0)} {
		_, params, err := mime.ParseMediaType(hit.Header.Get("Content-Type"))
		harness.Check(t, err)
		form, err := multipart.NewReader(bytes.NewReader(hit.Body), params["boundary"]).ReadForm(1 << 20)
		harness.Check(t, err)
		equal(t, "the model", strings.Join(form.Value["model"], ","), model)
		equal(t, "the file", string(harness.Must(io.ReadAll(harness.Must(form.File["file"][0].Open())))), sound)
	}
}
