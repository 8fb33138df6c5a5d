package llm

import "github.com/outrigger-dev/outrigger/config/plan"

// Fitter is implemented by a Protocol whose vendors and models accept different requests.
type Fitter interface {
	// Fit changes a request that was written for one dialect, so that a server of another takes it. It reports whether
	// more would have to change than it can, which translating the request to its own format does.
	Fit(request *Object, from, to *plan.Dialect) (needsTranslation bool)
}

// Sealer is implemented by a Protocol whose histories hold sealed parts: reasoning that only its issuer can read.
type Sealer interface {
	// Seals returns, for each sealed part of a request in order, the text that identifies it.
	Seals(request *Object) []string
	// DropSeals leaves the first n sealed parts out.
	DropSeals(request *Object, n int)
}

// HistoryChecker is implemented by a Protocol whose requests may refer to a reply that Outrigger itself wrote.
type HistoryChecker interface {
	// UnstoredReference returns the error for such a request. Nobody stores those replies, so no target can serve it.
	UnstoredReference(body []byte) (Problem, bool)
}
