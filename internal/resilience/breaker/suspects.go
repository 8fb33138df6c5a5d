package breaker

import (
	"slices"

	"github.com/outrigger-dev/outrigger/internal/core/class"
)

// Request is the same for requests that are alike in every byte. Zero is like no other.
type Request uint64

// Suspects are the requests that may have caused their own failures. A flood of those looks like an outage, and only
// another request can tell the two apart.
type Suspects struct {
	Possible bool       // the latest failure was a server error, the only kind that a request can cause
	Latest   [4]Request // that have failed since the last success, newest first
}

// Exclude reports whether the failures may say nothing of a request. That is read only if it must be compared.
func (s *Suspects) Exclude(request func() Request) bool {
	if !s.Possible || s.Latest[0] == 0 {
		return s.Possible
	}
	r := request()
	return r == 0 || !slices.Contains(s.Latest[:], r)
}

func (s *Suspects) note(r Request, cause class.Class) {
	if s.Possible = cause == class.ServerError; r != 0 && !slices.Contains(s.Latest[:], r) {
		copy(s.Latest[1:], s.Latest[:])
		s.Latest[0] = r
	}
}
