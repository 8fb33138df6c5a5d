package launch

import (
	"syscall"
	"unsafe"
)

// blockStopSignals blocks SIGHUP, SIGINT, SIGQUIT and SIGTERM on the calling thread. x/sys has no wrapper for it here.
func blockStopSignals() error {
	const sigBlock = 1
	set := uint32(1<<(syscall.SIGHUP-1) | 1<<(syscall.SIGINT-1) | 1<<(syscall.SIGQUIT-1) | 1<<(syscall.SIGTERM-1))
	if _, _, errno := syscall.RawSyscall(syscall.SYS___PTHREAD_SIGMASK, sigBlock, uintptr(unsafe.Pointer(&set)), 0); errno != 0 {
		return errno
	}
	return nil
}
