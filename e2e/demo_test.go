package e2e

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

func TestTheDemoTellsAnOutageAndLosesNoCall(t *testing.T) {
	t.Parallel()
	output, err := harness.Command("", nil, harness.Built("outrigger"), "demo").CombinedOutput()
	story := string(output)
	if err != nil {
		t.Fatalf("%v\n%s", err, story)
	}
	for _, event := range []string{
		"429 rate limited (asks to wait 1 s): retry in", "529 overloaded: retry in", "fall back to gpt", "breaker open",
		`"Still afloat, thank you." from gpt`, "breaker closed",
	} {
		if !strings.Contains(story, event) {
			t.Errorf("the story lacks %q", event)
		}
	}
	rows := regexp.MustCompile(`(?m)^(?:with Outrigger|without) +(\d+) of 18 +(\d+) +(\d+) `).FindAllStringSubmatch(story, -1)
	if len(rows) != 2 {
		t.Fatalf("want two rows of results:\n%s", story)
	}
	const with, without, served, attempts, failed = 0, 1, 1, 2, 3
	figure := func(row, column int) int { return harness.Must(strconv.Atoi(rows[row][column])) }
	equal(t, "the calls served with Outrigger", figure(with, served), 18)
	equal(t, "the attempts with Outrigger", figure(with, attempts), 18+figure(with, failed))
	equal(t, "that calls were lost without it", figure(without, served) < 18, true)
	equal(t, "that more attempts failed without it", figure(without, failed) > figure(with, failed), true)
	if t.Failed() {
		t.Log(story)
	}
}
