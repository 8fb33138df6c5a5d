package harness

import (
	"net"
	"os/exec"
	"testing"
)

// Redis is a real redis-server that keeps nothing on disk. Kill stops it as a crash would.
type Redis struct {
	*Process

	Addr string

	args []string
}

// StartRedis runs the redis-server on the PATH, with further arguments such as --requirepass.
func StartRedis(t testing.TB, args ...string) *Redis {
	t.Helper()
	r := &Redis{Addr: FreeAddr(), args: args}
	Check(t, r.start())
	t.Cleanup(func() { r.Kill() })
	return r
}

// URL returns the value for the configuration's redis.url.
func (r *Redis) URL() string { return "redis://" + r.Addr }

// Restart brings up an empty server at the same address, and kills the old one if it still runs.
func (r *Redis) Restart() error {
	r.Kill()
	return r.start()
}

func (r *Redis) start() error {
	host, port, _ := net.SplitHostPort(r.Addr)
	p, err := spawn(exec.Command("redis-server", append([]string{"--bind", host, "--port", port, "--save", ""}, r.args...)...))
	if err != nil {
		return err
	}
	r.Process = p
	return p.awaitReady(func() bool {
		conn, err := net.Dial("tcp", r.Addr)
		return err == nil && conn.Close() == nil
	})
}
