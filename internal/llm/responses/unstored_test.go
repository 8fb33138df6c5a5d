package responses_test

import (
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/responses"
)

func TestUnstoredReference(t *testing.T) {
	fixed := gjson.GetBytes(responses.Protocol.Reply("a", "m", false, time.Unix(1, 0)), "id").Raw
	for body, code := range map[string]string{
		`{"previous_response_id":"resp_outrigger1"}`:                               "previous_response_not_found",
		`{"previous_response_id":` + fixed + `}`:                                   "previous_response_not_found",
		`{"input":[{"type":"item_reference","id":"msg_outrigger1_0"}]}`:            "item_not_found",
		`{"input":[{"id":"msg_outrigger1_0"}]}`:                                    "item_not_found",
		`{"input":[{"id":"msg_outrigger1_0","role":"assistant","content":"a"}]}`:   "",
		`{"previous_response_id":"resp_1","input":"what is resp_outrigger1 for?"}`: "",
	} {
		if problem, found := responses.Protocol.(llm.HistoryChecker).UnstoredReference([]byte(body)); problem.Code != code || found != (code != "") {
			t.Errorf("%s gave %+v, %v", body, problem, found)
		}
	}
}
