package llm

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// longest stands for any wait beyond it, so that no sum of waits can overflow.
const longest = 10 * 365 * 24 * time.Hour

// Seconds since 1970 are past this, and no wait in seconds is.
const epochFloor = 1e9

// httpDates are the three layouts of an HTTP date.
var httpDates = [...]string{"Mon, 02 Jan 2006 15:04:05 GMT", "Monday, 02-Jan-06 15:04:05 GMT", time.ANSIC}

// parseNumber reads a decimal number that is finite and not negative.
func parseNumber(text string) (float64, bool) {
	if text == "" || !isDigit(text[0]) && text[0] != '.' || !isDigit(text[len(text)-1]) || strings.ContainsAny(text, "xX_") {
		return 0, false
	}
	n, err := strconv.ParseFloat(text, 64)
	return n, err == nil
}

// scale returns n units, exact to the nanosecond and at most longest.
func scale(n float64, unit time.Duration) time.Duration {
	return time.Duration(min(math.Round(n*float64(unit)), float64(longest)))
}

func parseMillis(text string) (time.Duration, bool) {
	n, ok := parseNumber(text)
	return scale(n, time.Millisecond), ok
}

func parseSeconds(text string) (time.Duration, bool) {
	n, ok := parseNumber(text)
	return scale(n, time.Second), ok
}

// parseRetryAfter reads seconds or an HTTP date.
func parseRetryAfter(text string, clock replyClock) (time.Duration, bool) {
	if at, ok := parseHTTPDate(text); ok {
		return clock.until(at), true
	}
	return parseSeconds(text)
}

// parseReset reads when a bucket is full: 2m59.56s, RFC 3339, seconds from now, or seconds or milliseconds since 1970.
func parseReset(text string, clock replyClock) (time.Duration, bool) {
	if d, length := leadingSpan(text); length > 0 {
		return d, length == len(text)
	}
	if strings.Contains(text, ":") {
		at, err := time.Parse(time.RFC3339, text)
		return clock.until(at), err == nil
	}
	n, ok := parseNumber(text)
	if n < epochFloor {
		return scale(n, time.Second), ok
	}
	if n < epochFloor*1000 {
		n *= 1000
	}
	return clock.until(time.UnixMilli(int64(min(n, 1<<53)))), ok
}

func parseHTTPDate(text string) (time.Time, bool) {
	if text == "" || !isLetter(text[0]) {
		return time.Time{}, false
	}
	for _, layout := range httpDates {
		if at, err := time.Parse(layout, text); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}

// leadingSpan reads the span that text opens with, such as 174ms, 9m38.016s or "1 minute 30 seconds",
// and returns its length in bytes: zero if there is none.
func leadingSpan(text string) (span time.Duration, length int) {
	for at := 0; ; {
		digits := skipWhile(text, at, func(c byte) bool { return isDigit(c) || c == '.' })
		word := skipWhile(text, digits, isSpace)
		end := skipWhile(text, word, isLetter)
		unit := units[text[word:end]]
		n, ok := parseNumber(text[at:digits])
		if !ok || unit == 0 {
			return span, length
		}
		span, length = min(span+scale(n, unit), longest), end
		at = skipWhile(text, end, isSpace)
	}
}

var units = map[string]time.Duration{
	"ns": time.Nanosecond, "us": time.Microsecond, "µs": time.Microsecond,
	"ms": time.Millisecond, "millisecond": time.Millisecond, "milliseconds": time.Millisecond,
	"s": time.Second, "sec": time.Second, "secs": time.Second, "second": time.Second, "seconds": time.Second,
	"m": time.Minute, "min": time.Minute, "mins": time.Minute, "minute": time.Minute, "minutes": time.Minute,
	"h": time.Hour, "hour": time.Hour, "hours": time.Hour, "d": 24 * time.Hour, "day": 24 * time.Hour, "days": 24 * time.Hour,
}

// replyClock measures absolute times against the reply's date header, since our clock may differ from the provider's.
type replyClock struct {
	date string
	now  time.Time // stands in for a missing date
}

func (c replyClock) until(at time.Time) time.Duration {
	from, ok := parseHTTPDate(c.date)
	if !ok {
		from = c.now
	}
	return min(max(at.Sub(from), 0), longest)
}

func skipWhile(text string, at int, test func(byte) bool) int {
	for at < len(text) && test(text[at]) {
		at++
	}
	return at
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
func isSpace(c byte) bool { return c == ' ' }

// isLetter takes in the two bytes of µ.
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' || c == "µ"[0] || c == "µ"[1] }
