package credential

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/outrigger-dev/outrigger/internal/core/header"
)

const (
	fetchTimeout = 10 * time.Second
	leastWait    = 500 * time.Millisecond
	longestRetry = 5 * time.Second
	// A token is withdrawn a fifth of its life before it ends, and at most this long: the module hears of it a second
	// later, and an attempt takes time to arrive.
	longestMargin = 10 * time.Second
)

// grant is one value of a secret.
type grant struct {
	value   string
	expires time.Time     // zero: never
	recheck time.Duration // when to fetch again, if it never expires
}

// lease is the last good value of a secret, and how the latest fetch went.
type lease struct {
	value    string
	until    time.Time // zero: for good
	fault    failure
	failures int
}

// record takes the result of a fetch that began at the given time, and returns the wait before the next.
func (l *lease) record(asked time.Time, got grant, err error) time.Duration {
	if err != nil {
		l.fault, l.failures = describe(err), l.failures+1
		return min(longestRetry, time.Duration(l.failures)*leastWait)
	}
	*l = lease{value: got.value}
	if got.expires.IsZero() {
		return cmp.Or(got.recheck, 5*time.Minute)
	}
	life := got.expires.Sub(asked)
	l.until = got.expires.Add(-min(life/5, longestMargin))
	return max(leastWait, life/2) // the other half is for an issuer that is down
}

// at returns the value, if it still lasts.
func (l *lease) at(now time.Time) (string, error) {
	if l.value == "" || (!l.until.IsZero() && !now.Before(l.until)) {
		return "", cmp.Or(l.fault, "its issuer has not answered in time")
	}
	return l.value, nil
}

// failure is why a secret cannot be had. It holds no secret.
type failure string

func (f failure) Error() string { return string(f) }

// describe returns an error without what libraries quote of an issuer's reply or a program's output.
func describe(err error) failure {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		code := refusal.ErrorCode
		if strings.Trim(code, "abcdefghijklmnopqrstuvwxyz_") != "" {
			code = ""
		}
		return failure(strings.TrimSpace(fmt.Sprint("the issuer answered ", refusal.Response.StatusCode, " ", code)))
	}
	text := err.Error()
	for _, quotation := range []string{"{", "<", "\n", "output:", "RequestID:"} {
		text, _, _ = strings.Cut(text, quotation)
	}
	return failure(header.Text(strings.TrimRight(text, " :,"), 300))
}
