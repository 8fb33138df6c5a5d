package harness_test

import (
	"bufio"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// command sends one inline command and returns the first line of the reply.
func command(addr, text string) (string, error) {
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return "", err
	}
	defer func() { _ = conn.Close() }()
	if _, err := fmt.Fprint(conn, text, "\r\n"); err != nil {
		return "", err
	}
	line, err := bufio.NewReader(conn).ReadString('\n')
	return strings.TrimSpace(line), err
}

func TestRedisComesBackEmptyAtTheSameAddress(t *testing.T) {
	redis := harness.StartRedis(t)
	for range 2 {
		if reply, err := command(redis.Addr, "INCR starts"); reply != ":1" {
			t.Fatalf("INCR gave %q, %v; want :1", reply, err)
		}
		if err := redis.Restart(); err != nil {
			t.Fatal(err)
		}
	}
}

func TestRefusingAddrRefuses(t *testing.T) {
	if _, err := command(harness.RefusingAddr(t), "PING"); err == nil || !strings.Contains(err.Error(), "refused") {
		t.Fatalf("got %v, want a refused connection", err)
	}
}
