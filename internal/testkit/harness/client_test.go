package harness_test

import (
	"errors"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

var apis = []*harness.API{harness.Chat, harness.Messages, harness.Responses, harness.Gemini}

func TestRequestsHaveTheirSizeAndAChecksumThatFollowsIt(t *testing.T) {
	for _, api := range apis {
		sums := map[uint32]bool{0: true}
		for _, size := range []int{harness.KB, 100 * harness.KB, harness.MB} {
			body := harness.NewConversation(api, size).Ask("model", "Why?", false).Body
			if len(body) < size*8/10 || len(body) > size*11/10 {
				t.Errorf("%s: asked for %d bytes, got %d", api.Name, size, len(body))
			}
			sum := api.Checksum(body)
			if sums[sum] {
				t.Errorf("%s: the checksum of %d bytes is that of fewer", api.Name, size)
			}
			sums[sum] = true
		}
	}
}

// Every verdict of the harness rests on this.
func TestClientTellsAnAnswerFromAnErrorFromSilence(t *testing.T) {
	provider := harness.Provider(t, "a", nil)
	client := harness.NewClient(provider.URL())
	defer client.Close()

	for _, api := range apis {
		for _, c := range []struct {
			fault              fake.Fault
			stream             bool
			text               string
			failed, unfinished bool
		}{
			{fake.NoFault, false, "one two", false, false},
			{fake.NoFault, true, "one two", false, false},
			{fake.ErrorEvent, true, "one ", true, false},
			{fake.EarlyEnd, true, "one ", true, true},
			{fake.ErrorEvent, false, "", true, true},
			{fake.EarlyEnd, false, "", true, false},
		} {
			provider.Play(fake.Strict(fake.Answer{Text: "one two", Fault: c.fault, After: 1}))
			reply := client.Do(t.Context(), harness.NewConversation(api, 10*harness.KB).Ask("model", "Why?", c.stream), nil)
			if reply.Text != c.text || (reply.Err != nil) != c.failed || errors.Is(reply.Err, harness.ErrUnfinished) != c.unfinished {
				t.Errorf("%s, %+v: got %q and %v", api.Name, c, reply.Text, reply.Err)
			}
		}
	}
}
