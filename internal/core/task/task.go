// Package task runs long work in slices, so that Envoy can serve its other streams in between.
//
// The work is ordinary code that calls Checkpoint as it goes. Outside a task that does nothing.
package task

import "iter"

// checkEvery is how many bytes of work pass between two looks at the clock, each of which is a host call.
const checkEvery = 32 << 10

// running is the task whose slice this is. A VM has one thread, so no scanner or writer need carry it along.
var running *Task

// Task is work that can be suspended at its checkpoints. It is a coroutine, and runs only inside Run.
type Task struct {
	next      func() (struct{}, bool)
	stop      func()
	yield     func(struct{}) bool
	expired   func() bool
	unchecked int // bytes of work since expired was asked
}

// cancelled is the panic that unwinds a task.
type cancelled struct{}

// New returns a task that has not begun. It must be run to its end, or cancelled.
func New(work func()) *Task {
	t := &Task{}
	t.next, t.stop = iter.Pull(func(yield func(struct{}) bool) {
		defer func() {
			if reason := recover(); reason != nil && reason != (cancelled{}) {
				panic(reason)
			}
		}()
		t.yield = yield
		work()
	})
	return t
}

// Run does the work until it is done, or until a checkpoint finds that the slice has expired. A panic in the work
// is a panic of Run.
func (t *Task) Run(expired func() bool) (done bool) {
	running, t.expired = t, expired
	defer func() { running = nil }()
	_, suspended := t.next()
	return !suspended
}

// Cancel unwinds the work from its checkpoint, which frees all that it holds. It must not be called from the work.
func (t *Task) Cancel() { t.stop() }

// Running reports whether the caller is part of a task.
func Running() bool { return running != nil }

// Checkpoint counts work on that many bytes, and may suspend the task. Other streams' callbacks then run, so the caller
// must hold no buffer that they reuse. It never returns if the task is cancelled.
func Checkpoint(bytes int) {
	if running != nil {
		running.count(bytes)
	}
}

func (t *Task) count(bytes int) {
	if t.unchecked += bytes; t.unchecked < checkEvery {
		return
	}
	if t.unchecked = 0; t.expired() && !t.yield(struct{}{}) {
		panic(cancelled{})
	}
}

// Chunks yields data in pieces, with a checkpoint after each.
func Chunks[T ~string | ~[]byte](data T) iter.Seq[T] {
	return func(yield func(T) bool) {
		for len(data) > 0 {
			n := min(len(data), 2*checkEvery)
			if !yield(data[:n]) {
				return
			}
			data = data[n:]
			Checkpoint(n)
		}
	}
}
