package relay

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// Google's Node SDK raises only on a data event whose error has a status for its code.
func TestABrokenGeminiStreamEndsInOneDataEvent(t *testing.T) {
	gemini := &api{path: "/v1beta/models/m:streamGenerateContent?alt=sse", opening: data(`{"candidates":[{"content":{"parts":[{"text":"Hello"}]}}]}`)}
	const busy = `{"error":{"code":503,"message":"Busy."}}`
	for _, end := range []string{
		"", busy, busy + "\n\n", data(busy), data(`{"error":{"message":"Busy."}}`), data(`{"candidates":[{"finishReason":"MALFORMED_RESPONSE"}]}`),
	} {
		for _, size := range []int{1, 1000} {
			_, out := link{provider: gemini, client: gemini}.carry(t, gemini.opening+end, size)
			last, ok := strings.CutPrefix(out, gemini.opening+"data: ")
			if !ok || !gjson.Valid(last) || !strings.HasSuffix(last, "\n\n") || gjson.Get(last, "error.code").Num < 500 {
				t.Errorf("%q: got %q", end, out)
			}
		}
	}
}
