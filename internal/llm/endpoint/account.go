package endpoint

import (
	"strings"

	"github.com/outrigger-dev/outrigger/internal/llm"
)

// ReachesAccount reports whether the request may read or change what all users of an account have in common, such as
// its files and jobs. Running a model does not, nor listing the models, nor following up one answer by its id.
func (e *Endpoint) ReachesAccount() bool {
	if e.Kind != llm.Create && e.Kind != llm.Read {
		return false
	}
	if path := unescape(e.path); strings.Contains(path, "..") || strings.Contains(path, "%") { // a provider may resolve it to any other
		return true
	}
	collection, item, _ := strings.Cut(strings.TrimPrefix(e.rest, "/"), "/")
	switch collection {
	case "models":
		return e.Kind != llm.Read || strings.Contains(item, "/operations")
	case "responses", "interactions":
		return item == "" && e.Kind == llm.Read
	}
	return true
}
