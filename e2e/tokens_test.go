package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
)

// impatient has a call switch rather than wait.
const impatient = "retry: {patience: 1s}"

// promptOf returns text of about so many tokens.
func promptOf(tokens int) string { return strings.Repeat("the ", tokens) }

func capped(tokens int) ask { return ask{fields: object{"max_tokens": tokens}} }

func TestTokensAreReservedBeforeSending(t *testing.T) {
	tests := table{t: t}
	for _, test := range []struct {
		name     string
		api      plan.API
		q        ask
		admitted int
	}{
		{"the_prompt", plan.OpenAI, ask{prompt: promptOf(3_700)}, 2},
		{"the_output_cap_where_it_counts", plan.OpenAI, capped(4_000), 2},
		{"not_where_it_does_not", plan.Anthropic, capped(4_000), 6},
		{"no_output_without_a_cap", plan.OpenAI, ask{}, 6},
	} {
		gate, open := newGate()
		with := setup{api: test.api, a: fake.Gated(gate, fake.OK), aWith: "tpm: 10000", b: fake.OK, route: impatient}
		tests.add(test.name, with, func(_ *testing.T, s *scene) {
			calls := s.begin(6, test.q)
			s.until("every call has a provider", func() bool { return s.a.Count()+s.b.Count() == 6 })
			open()
			calls().ok()
			s.wantHits(test.admitted, 6-test.admitted)
		})
	}
	tests.run()
}

func TestReportedUsageIsCharged(t *testing.T) {
	costly := fake.Answer{Usage: fake.Usage{Input: 6_000, Output: 6_000}}
	tests := table{t: t}
	for _, format := range streamFormats {
		for _, stream := range []bool{false, true} {
			with := setup{api: format.api, a: costly, aWith: "tpm: 7000", b: fake.OK, route: impatient}
			tests.add(label(format.name, "stream", stream), with, func(_ *testing.T, s *scene) {
				format.call(s, ask{stream: stream}).from(s.a)
				s.untilEnded()
				s.call(ask{}).from(s.b)
			})
		}
	}
	tests.run()
}

func TestUnusedTokensComeBack(t *testing.T) {
	const tight = "tpm: 6000"
	tests := table{t: t}
	tests.add("after_success", setup{a: fake.OK, aWith: tight, b: fake.OK}, func(_ *testing.T, s *scene) {
		for i := range 6 {
			s.call(ask{stream: i%2 == 0, fields: capped(4_000).fields}).from(s.a)
			s.untilEnded()
		}
	})
	tests.add("after_failure", setup{a: fake.Sequence(down, fake.Reset, fake.OK), aWith: tight, b: fake.OK}, func(_ *testing.T, s *scene) {
		s.call(capped(4_000)).from(s.a)
	})
	tests.add("after_a_cancel", setup{a: fake.Sequence(fake.Hang, fake.OK), aWith: tight, b: fake.OK}, func(_ *testing.T, s *scene) {
		s.abandon(1, capped(5_000))
		s.call(capped(5_000)).from(s.a)
	})
	tests.run()
}

func TestAStreamIsAskedForItsUsageOnlyUnderATokenLimit(t *testing.T) {
	const asked = "stream_options.include_usage"
	tests := table{t: t}
	tests.add("and_the_client_does_not_see_it", setup{a: fake.Strict(fake.OK), aWith: "tpm: 100000"}, func(t *testing.T, s *scene) {
		s.call(streamed).from(s.a).lacks("total_tokens").lacks(`"choices":[]`)
		equal(t, asked, s.hit(s.a, 0).JSON(asked).Bool(), true)
		s.call(ask{}).from(s.a)
	})
	tests.add("unless_it_asked_too", setup{a: fake.Strict(fake.OK), aWith: "tpm: 100000"}, func(_ *testing.T, s *scene) {
		s.call(ask{stream: true, fields: object{asked: true}}).from(s.a).mentions("total_tokens")
	})
	tests.add("with_no_limit", setup{a: fake.OK}, func(t *testing.T, s *scene) {
		s.call(streamed).from(s.a)
		equal(t, "stream_options", s.hit(s.a, 0).JSON("stream_options").Raw, "")
	})
	tests.run()
}

func TestImagesAreNotCountedAsTheirBase64(t *testing.T) {
	pixels := strings.Repeat("iVBORw0K", 100_000)
	tests := table{t: t}
	for api, image := range map[plan.API]object{
		plan.OpenAI:    {"type": "image_url", "image_url": object{"url": "data:image/png;base64," + pixels}},
		plan.Anthropic: {"type": "image", "source": object{"type": "base64", "media_type": "image/png", "data": pixels}},
	} {
		tests.add(string(api), setup{api: api, a: fake.OK, aWith: "tpm: 20000", b: fake.OK}, func(_ *testing.T, s *scene) {
			s.call(ask{fields: object{"messages.0.content": []object{image}}}).from(s.a)
		})
	}
	tests.run()
}

func TestACallThatCanNeverFit(t *testing.T) {
	huge := ask{prompt: promptOf(20_000)}
	tests := table{t: t}
	tests.add("goes_to_the_next_target", setup{a: fake.OK, aWith: "tpm: 5000", b: fake.OK}, func(_ *testing.T, s *scene) {
		s.call(huge).from(s.b).promptly()
		s.call(ask{}).from(s.a)
		s.wantHits(1, 1)
	})
	tests.add("or_is_refused_with_the_reason", setup{a: fake.OK, aWith: "tpm: 5000"}, func(_ *testing.T, s *scene) {
		s.call(huge).fails(http.StatusTooManyRequests, http.StatusRequestEntityTooLarge).promptly().mentions("tpm")
		s.wantHits(0)
	})
	tests.run()
}

func TestAConversationBeyondTheLimitIsSentIfItMayBeCached(t *testing.T) {
	opening := object{"role": "user", "content": promptOf(20_000)}
	answer := object{"role": "assistant", "content": "Yes."}
	plain := object{"role": "user", "content": "Go on."}
	marked := object{"role": "user", "content": []object{{"type": "text", "text": "Go on.", "cache_control": object{"type": "ephemeral"}}}}
	turns := func(turns ...object) ask { return ask{fields: object{"messages": turns}} }

	s := start(t, setup{api: plan.Anthropic, a: fake.OK, aWith: "tpm: 5000", b: fake.OK})
	s.call(turns(opening, answer, plain)).from(s.b)
	s.call(turns(opening, marked)).from(s.b)
	s.call(turns(opening, answer, marked)).from(s.a)
}

func TestSmallCallsDoNotStarveALargeOne(t *testing.T) {
	s := start(t, setup{a: fake.Sequence(fake.Answer{Usage: fake.Usage{Input: 67_000, Output: 1_000}}, fake.OK), aWith: "tpm: 60000"})
	s.call(ask{}).from(s.a)
	s.untilEnded()
	large := s.begin(1, ask{prompt: promptOf(6_000)})
	s.untilQueued(1)
	s.together(6, ask{prompt: promptOf(200)}).from(s.a)
	large().from(s.a)
	equal(t, "the length of the second prompt", len(s.prompts()[1]), len(promptOf(6_000)))
}
