package status_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/cli/status"
)

const teams = `# TYPE outrigger_parked gauge
outrigger_parked{target="a"} 0
outrigger_parked{target="b"} 0
# TYPE outrigger_client_calls_total counter
outrigger_client_calls_total{client="search",target="a",result="ok"} 8
outrigger_client_calls_total{client="search",target="b",result="fallback"} 2
outrigger_client_calls_total{client="batch",target="b",result="ok"} 1
outrigger_client_calls_total{client="batch",target="none",result="throttled"} 5
# TYPE outrigger_tokens_total counter
outrigger_tokens_total{client="search",target="a",kind="input"} 1000
outrigger_tokens_total{client="search",target="a",kind="cache_read"} 2000
outrigger_tokens_total{client="batch",target="b",kind="output"} 1000
# TYPE outrigger_cost_microdollars_total counter
outrigger_cost_microdollars_total{client="search",target="a"} 1250000
# TYPE outrigger_retry_cost_microdollars_total counter
outrigger_retry_cost_microdollars_total{client="search",target="a"} 2500
# TYPE outrigger_unpriced_attempts_total counter
outrigger_unpriced_attempts_total{client="batch",target="b"} 1
# TYPE outrigger_client_queue_depth gauge
outrigger_client_queue_depth{client="batch"} 3
# TYPE outrigger_rescued_calls_total counter
outrigger_rescued_calls_total{kind="retry"} 1
outrigger_rescued_calls_total{kind="fallback"} 2
# TYPE outrigger_rescued_cost_microdollars_total counter
outrigger_rescued_cost_microdollars_total{kind="retry"} 300000
`

func TestTableOfClientsAndWhatWasSaved(t *testing.T) {
	report, err := status.Read(t.Context(), admin(t, http.StatusOK, teams))
	if err != nil {
		t.Fatal(err)
	}
	const want = `
CLIENT  CALLS  THROTTLED  QUEUE  SHARE  TOKENS  COST
batch   6      5          3      25%    1,000   -
search  10     0          0      75%    3,000   $1.25

Calls served: 11 of 16, with 4,000 tokens for >$1.25, of which $0.0025 went on attempts that failed or lost a race.
Calls rescued: 3 (1 by a retry, 0 by a race, 2 by a fallback), which cost $0.30.
`
	if got := report.Table(); !strings.HasSuffix(got, want) {
		t.Errorf("got\n%s\nwant it to end in\n%s", got, want)
	}
	if a, b := report.Targets[0].Usage, report.Targets[1].Usage; a.Served != 8 || a.Cost != 1250000 || b.Served != 3 {
		t.Errorf("the targets' usage is %+v and %+v", a, b)
	}
}

func TestAReceiptNamesTheTargetsThatWereAsked(t *testing.T) {
	served := status.Usage{Calls: 3, Served: 3, OutputTokens: 3000, Cost: 300000}
	report := status.Report{Total: served, Targets: []status.Target{{Name: "down", Attempts: 4}, {Name: "idle"}, {Name: "up", Attempts: 3, Usage: served}}}
	const want = `TARGET  SERVED  TOKENS  COST
down    0       0       $0.00
up      3       3,000   $0.30

Calls served: 3 of 3, with 3,000 tokens for $0.30.
`
	if got, idle := report.Receipt(), (status.Report{Targets: report.Targets[1:2]}).Receipt(); got != want || idle != "" {
		t.Errorf("got\n%s\nand with no call %q", got, idle)
	}
}
