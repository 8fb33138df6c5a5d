package envoy

import (
	"slices"

	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/internal/core/header"
)

// identify makes a route tell the filter the identity in the caller's certificate. A header of that name from the
// caller itself is removed first, so a caller with no certificate has none.
func identify(c *config.Config, route Object) Object {
	if c.Plan.HasPrincipals() {
		add, _ := route["request_headers_to_add"].([]Object)
		remove, _ := route["request_headers_to_remove"].([]string)
		route["request_headers_to_add"] = append(slices.Clip(add), setHeader(header.Principal, "%DOWNSTREAM_PEER_URI_SAN%"))
		route["request_headers_to_remove"] = append(slices.Clip(remove), header.Principal)
	}
	return route
}
