package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
)

var aborted = fake.Answer{Text: "The steps are", Finish: "abort"}

func TestA200ThatIsNoAnswerIsAFailure(t *testing.T) {
	tests := table{t: t}
	for name, a := range map[string]fake.Step{
		"web_page":     fake.HTML(http.StatusOK),
		"empty_object": fake.Raw(http.StatusOK, "application/json", "{}"),
		"cut_json":     fake.Raw(http.StatusOK, "application/json", `{"id":"1","choices":[{"message":{"content":"The st`),
	} {
		for _, format := range streamFormats {
			tests.add(label(name, format.name), setup{api: format.api, a: a, b: fake.OK, route: steadyBreaker}, func(_ *testing.T, s *scene) {
				format.call(s, ask{}).from(s.b)
				format.call(s, streamed).from(s.b)
				s.b.Play(a)
				format.call(s, ask{}).fails(500, 502)
			})
		}
	}
	tests.add("aborted", setup{a: aborted, b: fake.OK}, func(_ *testing.T, s *scene) { s.call(ask{}).from(s.b) })
	tests.add("but_not_off_a_generation_endpoint", setup{a: fake.Raw(http.StatusOK, "application/json", "{}"), byHost: true}, func(_ *testing.T, s *scene) {
		s.send(http.MethodGet, "/v1/files/f", nil, ask{}).ok()
		s.wantHits(1)
	})
	tests.run()
}

func TestAStreamThatItsServerAbortsMakesTheSDKRaise(t *testing.T) {
	tests := table{t: t}
	for _, api := range apis {
		tests.add(string(api), setup{api: api, a: aborted, aWith: "api: openai", route: "targets: [$a/m]"}, func(_ *testing.T, s *scene) {
			s.call(streamed).breaks(aborted.Text)
		})
	}
	tests.run()
}

func TestABrokenGeminiStreamEndsInOneDataEvent(t *testing.T) {
	tests := table{t: t}
	for _, fault := range []fake.Fault{fake.EarlyEnd, fake.ErrorEvent} {
		tests.add(fault.String(), setup{api: plan.Gemini, a: fake.Answer{Fault: fault, After: 1}}, func(_ *testing.T, s *scene) {
			r := s.streamGenerate().ok()
			lines := strings.Split(strings.TrimSpace(r.body.String()), "\n")
			r.want(strings.HasPrefix(lines[len(lines)-1], `data: {"error"`) && strings.Count(r.body.String(), `"error"`) == 1, "one error, as the last event")
		})
	}
	tests.run()
}
