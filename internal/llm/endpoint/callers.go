package endpoint

import "github.com/outrigger-dev/outrigger/internal/llm"

// The kinds, as in package llm.
const (
	Generate = llm.Generate
	Embed    = llm.Embed
	Count    = llm.CountTokens
	Compute  = llm.Compute
	Read     = llm.Read
	Create   = llm.Create
)

// BatchesPath is where the Messages API has its batches.
const BatchesPath = "/v1/messages/batches/"

// ReadsBatch is HasLink.
func (e *Endpoint) ReadsBatch() bool { return e.HasLink() }
