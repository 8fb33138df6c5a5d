package config

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Problem is one thing that is wrong with a file.
type Problem struct {
	File    string
	Line    int    // from 1
	Key     string // such as routes[0].retry.base; empty for the file as a whole
	Message string // the cause, and the likely fix
}

func (p Problem) String() string {
	if p.Key == "" {
		return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message)
	}
	return fmt.Sprintf("%s:%d: %s: %s", p.File, p.Line, p.Key, p.Message)
}

func (p Problem) saying(format string, args ...any) Problem {
	p.Message = fmt.Sprintf(format, args...)
	return p
}

// Problems is everything that is wrong with a file, in the order of its lines.
type Problems []Problem

// Error returns one line for each problem.
func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

func (ps Problems) orNil() error {
	if len(ps) == 0 {
		return nil
	}
	slices.SortStableFunc(ps, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	return ps
}

// quote shows the user's text in a message, unless it may be a key.
func quote(text string) string {
	if looksLikeKey(text) {
		return "(not shown: it looks like a key)"
	}
	return fmt.Sprintf("%.60q", text)
}

// suggest returns the likely fix for a word that is not among the choices.
func suggest(word string, choices []string) string {
	if choice, ok := nearest(word, choices); ok {
		return "did you mean " + strconv.Quote(choice) + "?"
	}
	const most = 16
	if len(choices) > most {
		choices = append(choices[:most:most], "...")
	}
	return "the choices are " + strings.Join(choices, ", ")
}

// nearest returns the choice of which word is likely a misspelling.
func nearest(word string, choices []string) (string, bool) {
	word = strings.ToLower(word[:min(len(word), maxName)])
	best, least := "", max(len(word)/3, min(len(word)/2, 2))+1
	for _, choice := range choices {
		if distance := levenshtein.ComputeDistance(word, strings.ToLower(choice)); distance < least {
			best, least = choice, distance
		}
	}
	return best, best != ""
}
