package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

func TestStaleConnectionsAreNotAnOutage(t *testing.T) {
	const pooled = 40
	tests := table{t: t}
	for name, route := range map[string]string{"alone": "targets: [$a]", "with_a_backup": "breaker: {threshold: 3}"} {
		gate, open := newGate()
		tests.add(name, setup{a: fake.Gated(gate, fake.OK), b: fake.OK, route: route}, func(t *testing.T, s *scene) {
			earlier := s.begin(pooled, ask{})
			s.untilHits(s.a, pooled)
			open()
			earlier().from(s.a)
			s.until("the connections are idle", func() bool { return s.a.Open() == 0 })

			forgotten := time.Now()
			s.a.Play(fake.Func(func(x *fake.Exchange) { fake.Stale(time.Since(forgotten), fake.OK).Play(x) }))
			s.inTurn(10, ask{}).from(s.a)
			equal(t, "that a connection was stale", s.a.Count() > pooled+10, true)
			equal(t, "the times that the breaker opened", len(s.journal(journal.BreakerOpened)), 0)
		})
	}
	tests.run()
}

func TestHTTP10(t *testing.T) {
	tests := table{t: t}
	for name, host := range map[string]string{"with_a_host": "Host: localhost\r\n", "without": ""} {
		for _, stream := range []bool{false, true} {
			tests.add(label(name, "stream", stream), setup{a: down, b: fake.OK}, func(t *testing.T, s *scene) {
				conn := harness.Must(net.Dial("tcp", s.gateway.Addr))
				defer conn.Close()
				harness.Check(t, conn.SetDeadline(time.Now().Add(longestCall)))
				body := fmt.Sprintf(`{"model":%q,"stream":%t}`, s.name, stream)
				fmt.Fprintf(conn, "POST /v1/chat/completions HTTP/1.0\r\n%sContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", host, len(body), body)
				response, err := http.ReadResponse(bufio.NewReader(conn), nil)
				harness.Check(t, err)
				defer response.Body.Close()
				answer, err := io.ReadAll(response.Body)
				if err != nil || response.StatusCode != http.StatusOK || !strings.Contains(string(answer), s.b.Name()) || stream != strings.HasSuffix(string(answer), "[DONE]\n\n") {
					t.Errorf("got %s, %v: %s", response.Status, err, answer)
				}
			})
		}
	}
	tests.run()
}
