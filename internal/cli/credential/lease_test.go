package credential

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"golang.org/x/oauth2"
)

func TestATokenIsRenewedHalfwayAndLastsThroughAnOutage(t *testing.T) {
	start := time.Unix(1_800_000_000, 0)
	var l lease
	if wait := l.record(start, grant{value: "token", expires: start.Add(time.Hour)}, nil); wait != 30*time.Minute {
		t.Errorf("it is renewed after %v", wait)
	}
	for range 100 {
		if wait := l.record(start, grant{}, errors.New("down")); wait < leastWait || wait > longestRetry {
			t.Fatalf("a failure is retried after %v", wait)
		}
	}
	if value, err := l.at(start.Add(59 * time.Minute)); value != "token" || err != nil {
		t.Errorf("a minute before its end: %q, %v", value, err)
	}
	if value, err := l.at(start.Add(time.Hour - 5*time.Second)); value != "" || err == nil || err.Error() != "down" {
		t.Errorf("at its end: %q, %v", value, err)
	}
}

func TestFailuresQuoteNoReplyAndNoOutput(t *testing.T) {
	refusal := func(code string) error {
		return &oauth2.RetrieveError{Response: &http.Response{StatusCode: http.StatusUnauthorized}, ErrorCode: code, ErrorDescription: "s3cret"}
	}
	for want, err := range map[failure]error{
		"the issuer answered 401 invalid_client": refusal("invalid_client"),
		"the issuer answered 401":                refusal("s3cret"),
		"parse failed of process":                errors.New(`parse failed of process output: s3cret`),
		"status code 400":                        errors.New(`status code 400: {"token": "s3cret"}`),
	} {
		if got := describe(err); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
