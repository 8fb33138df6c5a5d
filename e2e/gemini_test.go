package e2e

import (
	"net/http"
	"testing"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
)

const geminiQuestion = `{"contents":[{"role":"user","parts":[{"text":"Say hello."}]}]}`

func (s *scene) generate() *reply {
	return s.post("/v1beta/models/"+s.name+":generateContent", geminiQuestion)
}

func (s *scene) streamGenerate() *reply {
	return s.post("/v1beta/models/"+s.name+":streamGenerateContent?alt=sse", geminiQuestion)
}

func TestGeminiCarriesItsModelInThePath(t *testing.T) {
	s := start(t, setup{api: plan.Gemini, a: fake.Fail(class.Overloaded), b: fake.OK})
	s.generate().ok().mentions(fake.Greeting(s.b.Name()))
	s.wantHits(3, 1)
	equal(t, "the primary's path", s.hit(s.a, 0).Path, "/v1beta/models/"+s.name+":generateContent")
	hit := s.hit(s.b, 0)
	equal(t, "the backup's path", hit.Path, "/v1beta/models/backup:generateContent")
	equal(t, "the body", string(hit.Body), geminiQuestion)
	equal(t, "the key", hit.Header.Get("X-Goog-Api-Key"), keyB)
}

func TestGeminiStreams(t *testing.T) {
	tests := table{t: t}
	for _, fault := range endings {
		tests.add(label(fault, "before_a_token"), setup{api: plan.Gemini, a: fake.Answer{Fault: fault}, b: fake.OK}, func(t *testing.T, s *scene) {
			s.streamGenerate().ok().mentions(s.b.Name()).mentions("finishReason").lacks("error")
			equal(t, "the query", s.hit(s.b, 0).Query, "alt=sse")
		})
	}
	tests.add("early_end_after_a_token", setup{api: plan.Gemini, a: fake.Answer{Fault: fake.EarlyEnd, After: 1}, b: fake.OK}, func(_ *testing.T, s *scene) {
		s.streamGenerate().mentions("hello").mentions(`"error"`).lacks("finishReason")
		s.wantHits(1, 0)
	})
	tests.run()
}

func TestGeminiClientsGetErrorsInGooglesFormat(t *testing.T) {
	s := start(t, setup{api: plan.Gemini, a: refuses})
	r := s.generate().fails(http.StatusBadGateway, http.StatusServiceUnavailable)
	r.want(int(r.json("error.code").Int()) == r.status && r.json("error.status").Str != "", "Google's code and status")
}
