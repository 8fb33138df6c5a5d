package harness

import (
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/unix"
)

// Command prepares a run of a program in a folder, with NAME=value over the test's environment.
func Command(dir string, env []string, name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = dir, append(append(os.Environ(), "ENVOY_PATH="+EnvoyPath()), env...)
	return cmd
}

// Process is a program that the harness has started.
type Process struct {
	PID

	cmd            *exec.Cmd
	stdout, stderr *os.File // files, unlike pipes, hold all that was written the moment that it was
	ended          chan struct{}
}

// Run starts a command, and stops it when the test ends. A test that fails shows the end of its output.
func Run(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p, err := spawn(cmd)
	Check(t, err)
	t.Cleanup(func() {
		p.terminate(5 * time.Second)
		if output := p.Output(); t.Failed() {
			t.Logf("the output of %s ends:\n%s", filepath.Base(cmd.Path), output[max(0, len(output)-5000):])
		}
	})
	return p
}

func spawn(cmd *exec.Cmd) (*Process, error) {
	p := &Process{cmd: cmd, stdout: namelessFile(), stderr: namelessFile(), ended: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = p.stdout, p.stderr
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p.PID = PID(cmd.Process.Pid)
	go func() {
		_ = cmd.Wait() // the exit status says it
		close(p.ended)
	}()
	return p, nil
}

func namelessFile() *os.File {
	file := Must(os.CreateTemp("", "outrigger-output-"))
	_ = os.Remove(file.Name()) // at worst it is left behind
	return file
}

func readFrom(file *os.File, offset int64) string {
	return string(Must(io.ReadAll(io.NewSectionReader(file, offset, math.MaxInt64-offset))))
}

// Stdout returns all that the program has written there.
func (p *Process) Stdout() string { return readFrom(p.stdout, 0) }

// Stderr returns all that the program has written there.
func (p *Process) Stderr() string { return readFrom(p.stderr, 0) }

// Output returns Stdout and then Stderr.
func (p *Process) Output() string { return p.Stdout() + p.Stderr() }

// Ended reports whether the program has exited.
func (p *Process) Ended() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// Wait returns the exit status. A program that outlasts Patience is killed, and gives -1.
func (p *Process) Wait() int {
	if !Eventually(Patience, p.Ended) {
		p.Kill()
	}
	return p.cmd.ProcessState.ExitCode()
}

// Kill ends the program without warning, as a crash would.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // it may have ended already
	<-p.ended
}

func (p *Process) terminate(grace time.Duration) {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // it may have ended already
	Eventually(grace, p.Ended)
	p.Kill()
}

// awaitReady fails as soon as the program ends, if it does so before it is ready.
func (p *Process) awaitReady(ready func() bool) error {
	if !Eventually(Patience, func() bool { return p.Ended() || ready() }) || p.Ended() {
		p.Kill()
		return fmt.Errorf("%s did not come up:\n%s", p.cmd, p.Output())
	}
	return nil
}

// PID is the id of any process.
type PID int32

func (id PID) handle() *process.Process { return &process.Process{Pid: int32(id)} }

// Child returns the process's first child, as Envoy is of `outrigger run`.
func (id PID) Child() PID { return PID(Must(id.handle().Children())[0].Pid) }

// Alive reports whether the process runs.
func (id PID) Alive() bool {
	status, err := id.handle().Status()
	return err == nil && status[0] != process.Zombie
}

// CPU returns the time that all of the process's threads have run, to the nanosecond. It needs Linux.
func (id PID) CPU() time.Duration {
	const schedulerClock = 2
	var spent unix.Timespec
	// This is the id that clock_getcpuclockid(3) would give. /proc counts only in ticks of 10 ms.
	err := unix.ClockGettime(^int32(id)<<3|schedulerClock, &spent)
	return Must(time.Duration(spent.Nano()), err)
}

// Memory returns the process's resident memory in MB.
func (id PID) Memory() float64 { return float64(Must(id.handle().MemoryInfo()).RSS) / MB }
