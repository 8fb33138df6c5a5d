package demo

import (
	"net/http"

	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
)

// score is how one client fared.
type score struct {
	name     string
	answered []bool // by call
	served   int
	attempts int // as the providers counted them
	failed   int // those of them that failed
}

// tally is for when all of the client's calls have ended.
func tally(c *client, providers ...*fake.Provider) score {
	s := score{name: c.name, answered: make([]bool, len(c.outcomes))}
	for _, o := range c.outcomes {
		if o.err == nil {
			s.answered[o.number-1] = true
			s.served++
		}
	}
	for _, provider := range providers {
		for _, hit := range provider.Hits() {
			if hit.Header.Get("User-Agent") != c.name {
				continue
			}
			s.attempts++
			if hit.Status >= http.StatusBadRequest {
				s.failed++
			}
		}
	}
	return s
}
