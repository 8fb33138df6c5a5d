package load

import (
	"fmt"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/unix"
)

// Process is the id of a running Envoy.
type Process int

// CPU returns the time that all of its threads have run, to the nanosecond. It needs Linux.
func (p Process) CPU() (time.Duration, error) {
	const schedulerClock = 2
	var spent unix.Timespec
	// This is the id that clock_getcpuclockid(3) would give. /proc counts only in ticks of 10 ms.
	if err := unix.ClockGettime(^int32(p)<<3|schedulerClock, &spent); err != nil {
		return 0, fmt.Errorf("reading the CPU clock of process %d: %w", p, err)
	}
	return time.Duration(spent.Nano()), nil
}

// Memory returns its resident memory in MB.
func (p Process) Memory() (float64, error) {
	info, err := (&process.Process{Pid: int32(p)}).MemoryInfo()
	if err != nil {
		return 0, fmt.Errorf("reading the memory of process %d: %w", p, err)
	}
	return float64(info.RSS) / MB, nil
}
