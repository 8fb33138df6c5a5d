package worker

import (
	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/timer"
	"github.com/outrigger-dev/outrigger/internal/state/secret"
)

// Secrets is the worker's store of secrets, with the timer that keeps it fresh.
type Secrets struct {
	*secret.Store
	timers *Timers
	timer  timer.Timer
}

// Serve makes these the secrets that are fetched.
func (s *Secrets) Serve(fetched []plan.Secret) {
	s.Watch(fetched)
	s.timers.Stop(&s.timer)
	if s.timer.Handler = s; len(fetched) > 0 {
		s.timers.queue.Schedule(&s.timer, s.timers.Now)
	}
}

// OnTimer gives the store its turn.
func (s *Secrets) OnTimer(now clock.Instant) { s.timers.Schedule(&s.timer, s.Poll(now)) }
