package plan

import (
	"slices"

	"github.com/tidwall/match"
)

// Match reports whether text fits a route's glob, in which * is any run of characters, slashes too, and ? is one.
func Match(glob, text string) bool { return match.Match(text, glob) }

// MatchAny reports whether text fits one of the globs.
func MatchAny(globs []string, text string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return Match(glob, text) })
}
