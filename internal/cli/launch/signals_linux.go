package launch

import "golang.org/x/sys/unix"

// blockStopSignals blocks SIGHUP, SIGINT, SIGQUIT and SIGTERM on the calling thread.
func blockStopSignals() error {
	var set unix.Sigset_t
	set.Val[0] = 1<<(unix.SIGHUP-1) | 1<<(unix.SIGINT-1) | 1<<(unix.SIGQUIT-1) | 1<<(unix.SIGTERM-1)
	return unix.PthreadSigmask(unix.SIG_BLOCK, &set, nil)
}
