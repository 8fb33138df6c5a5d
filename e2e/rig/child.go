package rig

import (
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Patience is how long the rig waits for anything. It is long because test machines are busy.
const Patience = 3 * time.Minute

// Eventually polls until the condition holds, and reports whether it did so in time.
func Eventually(within time.Duration, condition func() bool) bool {
	for deadline := time.Now().Add(within); !condition(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// child is a process that the rig started.
type child struct {
	cmd    *exec.Cmd
	output transcript
	ended  chan struct{}
	err    error // how it ended
}

// spawn starts the command and waits until it is ready.
func spawn(cmd *exec.Cmd, ready func() bool) (*child, error) {
	c := &child{cmd: cmd, ended: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &c.output, &c.output
	cmd.WaitDelay = time.Second
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		c.err = cmd.Wait()
		close(c.ended)
	}()
	if !Eventually(Patience, func() bool { return c.hasEnded() || ready() }) || c.hasEnded() {
		_ = c.stop()
		return nil, fmt.Errorf("%s did not come up:\n%s", cmd, c.Output())
	}
	return c, nil
}

// Output returns all that the process has written to stdout and stderr.
func (c *child) Output() string { return c.output.String() }

func (c *child) hasEnded() bool {
	select {
	case <-c.ended:
		return true
	default:
		return false
	}
}

func (c *child) stop() error {
	_ = c.cmd.Process.Signal(syscall.SIGTERM) // it may have ended already
	if !Eventually(Patience, c.hasEnded) {
		c.kill()
	}
	if c.err != nil {
		return fmt.Errorf("%s: %w", c.cmd, c.err)
	}
	return nil
}

func (c *child) kill() {
	_ = c.cmd.Process.Kill() // it may have ended already
	<-c.ended
}

// transcript is text that can be read while it is written.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}
