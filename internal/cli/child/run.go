package child

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"syscall"
)

// The statuses that a shell gives in place of a command's own.
const (
	cannotRun = 126
	notFound  = 127
	signalled = 128 // plus the signal's number
)

// Find returns why the command cannot be run, if so, and a shell's status for that.
func (c Command) Find() (status int, err error) {
	switch _, err = exec.LookPath(c[0]); {
	case err == nil:
		return 0, nil
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		return notFound, err
	}
	return cannotRun, err
}

// Signals are those that must not end this process while the command runs.
var Signals = []os.Signal{syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP}

// Run gives the command this process's terminal and environment, with env on top, and returns its status as a shell
// would. It passes SIGTERM and SIGHUP on. The terminal itself sends SIGINT and SIGQUIT, and agents take a second for "quit".
func (c Command) Run(env []string, signals <-chan os.Signal) (status int, err error) {
	cmd := exec.Command(c[0], c[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Env = os.Stdin, os.Stdout, os.Stderr, append(os.Environ(), env...)
	if err := cmd.Start(); err != nil {
		return cannotRun, err
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case signal := <-signals:
			if signal == syscall.SIGTERM || signal == syscall.SIGHUP {
				_ = cmd.Process.Signal(signal) // it may have ended already
			}
		case err := <-ended:
			if cmd.ProcessState == nil {
				return cannotRun, err
			}
			if how, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && how.Signaled() {
				return signalled + int(how.Signal()), nil
			}
			return cmd.ProcessState.ExitCode(), nil
		}
	}
}
