package rig

import (
	"fmt"
	"net"
	"os/exec"
)

// Redis is a real redis-server that keeps nothing on disk.
type Redis struct {
	*child

	Addr string

	args []string
}

// StartRedis runs the redis-server on the PATH, with further arguments such as --requirepass.
func StartRedis(args ...string) (*Redis, error) {
	if _, err := exec.LookPath("redis-server"); err != nil {
		return nil, fmt.Errorf("install it with `apt-get install redis-server` or `brew install redis`: %w", err)
	}
	addr, err := FreeAddr()
	if err != nil {
		return nil, err
	}
	r := &Redis{Addr: addr, args: args}
	if err := r.Restart(); err != nil {
		return nil, err
	}
	return r, nil
}

// URL returns the value for the configuration's redis.url.
func (r *Redis) URL() string { return "redis://" + r.Addr }

// Stop kills the server without warning, as a crash would.
func (r *Redis) Stop() {
	if r.child != nil {
		r.kill()
	}
}

// Restart brings up an empty server at the same address, and stops the old one if it still runs.
func (r *Redis) Restart() error {
	r.Stop()
	host, port, err := net.SplitHostPort(r.Addr)
	if err != nil {
		return err
	}
	args := append([]string{"--bind", host, "--port", port, "--save", ""}, r.args...)
	r.child, err = spawn(exec.Command("redis-server", args...), func() bool {
		conn, err := net.Dial("tcp", r.Addr)
		return err == nil && conn.Close() == nil
	})
	return err
}
