package llm

import (
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/header"
)

// Judge is Classifier.Classify with no vendor's rules.
func Judge(f Format, status int, h header.List, body []byte, now time.Time) (Verdict, Usage) {
	return Classifier{Protocol: f, Headers: h, Now: now}.Classify(status, body)
}

// JudgeLarge is Classifier.ClassifyLarge with no vendor's rules.
func JudgeLarge(f Format, h header.List, head, tail []byte, now time.Time) (Verdict, Usage) {
	return Classifier{Protocol: f, Headers: h, Now: now}.ClassifyLarge(head, tail)
}

// NewStream is Classifier.Stream with no vendor's rules.
func NewStream(f Format, h header.List, now time.Time) *Stream {
	return Classifier{Protocol: f, Headers: h, Now: now}.Stream()
}
