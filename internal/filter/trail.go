package filter

import (
	"strconv"
	"strings"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/header"
)

// trail is a call's story from its first failure on: the value of header.Trail.
type trail []step

type step struct {
	target string
	result string        // a class, or why the target was passed over
	wait   time.Duration // until the next attempt
}

// String returns the steps as in "a/m; overloaded; wait=312ms, b/m; ok".
func (t trail) String() string {
	var text strings.Builder
	for i, s := range t {
		if i > 0 {
			text.WriteString(", ")
		}
		text.WriteString(s.target + "; " + s.result)
		if s.wait > 0 {
			text.WriteString("; wait=" + strconv.FormatInt(s.wait.Milliseconds(), 10) + "ms")
		}
	}
	return header.Text(text.String(), 4096)
}

// waited notes how long the call waited after its latest step.
func (t trail) waited(d time.Duration) {
	if len(t) > 0 {
		t[len(t)-1].wait = d
	}
}
