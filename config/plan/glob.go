package plan

import "github.com/tidwall/match"

// Match reports whether text fits a route's glob, in which * is any run of characters, slashes too, and ? is one.
func Match(glob, text string) bool { return match.Match(text, glob) }
