package config

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
)

// The bounds of a file. They keep the module's arithmetic from overflowing and its state small.
const (
	maxFileSize    = 4 << 20
	maxValues      = 100_000
	maxProviders   = 1000
	maxRoutes      = 1000
	maxStages      = 32
	maxEquals      = 64
	maxHeaders     = 32
	maxName        = 256
	maxText        = 8 << 10 // a URL, a header's value or a reply
	maxDuration    = 24 * time.Hour
	maxRequests    = 10_000_000
	maxTokens      = 2_000_000_000
	maxWeight      = 10_000
	maxThreshold   = 10_000
	maxMaxBody     = 128 << 20 // what a VM of 1 GiB can still translate
	maxMaxBuffered = 64 << 30
)

// count is a whole number from 1 up to a bound.
func count(n *int, most int) shape {
	describe := schema{"type": []string{"integer", "string"}, "minimum": 1, "maximum": most, "pattern": `^[0-9_]+$`}
	return scalar(withDefault(describe, *n), func(v value, text string) {
		switch number, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64); {
		case err != nil || number != math.Trunc(number) || thousands.MatchString(text):
			v.fail("%s is not a whole number; write digits alone, as in 1000", quote(text))
		case number < 1 || number > float64(most):
			v.fail("must be from 1 to %d; leave the key out for the default", most)
		default:
			*n = int(number)
		}
	})
}

// thousands matches 30.000, which is 30 to some readers and 30000 to others.
var thousands = regexp.MustCompile(`^\d+\.000$`)

// duration is a time with its unit, of at least the given length.
func duration(d *time.Duration, least time.Duration) shape {
	describe := schema{"type": []string{"string", "integer"}, "maximum": 0, "pattern": `^(0|([0-9.]+ ?(ms|s|m|h) ?)+)$`}
	if *d != 0 {
		describe["default"] = d.String()
	}
	return scalar(describe, func(v value, text string) {
		number, unitless := strconv.ParseUint(strings.Replace(text, ".", "", 1), 10, 32)
		switch length, err := time.ParseDuration(strings.ReplaceAll(text, " ", "")); {
		case unitless == nil && number != 0:
			v.fail("%[1]s has no unit; write %[1]ss or %[1]sms", text)
		case err != nil && unitless != nil:
			v.fail("%s is not a duration; write it as 500ms, 30s, 5m or 1h", quote(text))
		case length < least || length > maxDuration:
			v.fail("must be from %v to %.0fh", least, maxDuration.Hours())
		default:
			*d = length
		}
	})
}

const sizePattern = `^[0-9]+(\.[0-9]+)? ?([KkMmGg][Ii]?)?[Bb]?$`

var aSize = regexp.MustCompile(sizePattern)

// size is a number of bytes, of at least 1 KiB.
func size(n *int64, most uint64) shape {
	describe := schema{"type": []string{"string", "integer"}, "pattern": sizePattern, "default": showSize(uint64(*n))}
	return scalar(describe, func(v value, text string) {
		switch bytes, err := humanize.ParseBytes(text); {
		case !aSize.MatchString(text):
			v.fail("%s is not a size; write it as 512KiB, 32MiB or 1GiB", quote(text))
		case err != nil || bytes < 1000 || bytes > most:
			v.fail("must be from 1KB to %s, with its unit, as in 32MiB", showSize(most))
		default:
			*n = int64(bytes)
		}
	})
}

func showSize(bytes uint64) string { return strings.ReplaceAll(humanize.IBytes(bytes), " ", "") }

// choice is one of a few words.
func choice[Word ~string](word *Word, choices ...string) shape {
	return scalar(withDefault(schema{"enum": choices}, *word), func(v value, text string) {
		if !slices.Contains(choices, text) {
			v.fail("%s is not known; %s", quote(text), suggest(text, choices))
			return
		}
		*word = Word(text)
	})
}

// line is text on one line, not empty and of at most limit bytes.
func line(s *string, limit int) shape {
	return scalar(schema{"type": "string", "minLength": 1, "maxLength": limit}, func(v value, text string) {
		if v.isLine(text, limit) {
			*s = text
		}
	})
}

func (v value) isLine(text string, limit int) bool {
	switch {
	case text == "":
		v.fail("is empty; give it a value, or remove it")
	case len(text) > limit:
		v.fail("is longer than %d bytes", limit)
	case strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }):
		v.fail("holds a line break or an invisible character; type it again")
	case strings.IndexAny(text, "“‘") == 0:
		v.fail(`is in curly quotes; use straight ones (")`)
	default:
		return true
	}
	return false
}

func withDefault[T comparable](describe schema, preset T) schema {
	if zero := *new(T); preset != zero {
		describe["default"] = preset
	}
	return describe
}
