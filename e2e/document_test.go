package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
)

func TestADocumentByURLGoesInTheFormatThatTakesIt(t *testing.T) {
	const url = "https://documents.test/a.pdf" // nobody fetches it
	document := object{"messages.0.content": []object{{"type": "document", "source": object{"type": "url", "url": url}}}}
	onto := func(api plan.API, keys string) setup {
		return setup{api: api, a: down, b: fake.Strict(fake.OK), bWith: "api: openai, " + keys, route: steadyBreaker}
	}
	wantSent := func(t *testing.T, hit fake.Hit) {
		t.Helper()
		equal(t, "the path", hit.Path, "/v1/responses")
		equal(t, "the document", hit.JSON("input.0.content.0.file_url").Str, url)
	}
	tests := table{t: t}
	tests.add("from_Messages", onto(plan.Anthropic, "vendor: openai"), func(t *testing.T, s *scene) {
		s.call(ask{fields: document}).from(s.b)
		s.call(ask{fields: document, stream: true}).from(s.b)
		s.call(ask{}).from(s.b)
		wantSent(t, s.hit(s.b, 0))
		wantSent(t, s.hit(s.b, 1))
		equal(t, "the path of a call with no document", s.hit(s.b, 2).Path, chatPath[plan.OpenAI])
		equal(t, "the warnings", len(s.journal(journal.CannotFallBack)), 0)
	})
	tests.add("from_Gemini", onto(plan.Gemini, "vendor: openai"), func(t *testing.T, s *scene) {
		body := `{"contents":[{"parts":[{"fileData":{"mimeType":"application/pdf","fileUri":"` + url + `"}}]}]}`
		s.post("/v1beta/models/"+s.name+":generateContent", body).ok().mentions(fake.Greeting(s.b.Name()))
		wantSent(t, s.hit(s.b, 0))
	})
	for name, keys := range map[string]string{"only_Chat": "vendor: openai, speaks: [chat]", "an_unknown_server": "vendor: null"} {
		tests.add("not_to_"+name, onto(plan.Anthropic, keys), func(t *testing.T, s *scene) {
			r := s.call(ask{fields: document}).fails(http.StatusInternalServerError)
			r.want(strings.Contains(r.header.Get(header.Trail), "takes no document by URL"), "the reason in its trail")
			equal(t, "the backup's requests", len(s.b.Hits()), 0)
		})
	}
	tests.run()
}
