package translate

import (
	"strings"

	"github.com/outrigger-dev/outrigger/internal/llm"
)

const (
	maxOwnStops = 16  // each is looked for in every piece of text
	maxOwnStop  = 256 // bytes
)

// stopper ends the text of an answer at a stop sequence that the target would not take.
type stopper struct {
	sequences []string
	held      string // the end of the text so far, which may be the start of a sequence
	matched   string // the sequence that ended the text
	pieces    pieceDecoder
}

// pass takes the next piece of text and returns what the client may see now. With flush, nothing stays held.
func (s *stopper) pass(piece llm.Text, flush bool) llm.Text {
	if len(s.sequences) == 0 {
		return piece
	}
	if s.matched != "" {
		return ""
	}
	text := s.held + s.pieces.decode(piece)
	s.held = ""

	// The sequence that is complete first wins, as it would in the model, however the text is split.
	cut, end := len(text), len(text)+1
	for _, sequence := range s.sequences {
		if at := strings.Index(text, sequence); at >= 0 && at+len(sequence) < end {
			cut, end, s.matched = at, at+len(sequence), sequence
		}
	}
	if s.matched == "" && !flush {
		cut = s.undecided(text)
		s.held = strings.Clone(text[cut:])
	}
	return llm.Escape(text[:cut])
}

// undecided returns where the longest end of text begins that a sequence starts with.
func (s *stopper) undecided(text string) int {
	for at := max(0, len(text)-maxOwnStop); at < len(text); at++ {
		for _, sequence := range s.sequences {
			if strings.HasPrefix(sequence, text[at:]) {
				return at
			}
		}
	}
	return len(text)
}
