package vendors

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/outrigger-dev/outrigger/config/plan"
)

// Resolve fills in what the catalog knows of a provider, given its Vendor, its AuthHeader and the API and URL of its own base.
func (c *Catalog) Resolve(p *plan.Provider, own plan.Base) {
	v := c.Vendors[p.Vendor]
	p.Bases = []plan.Base{c.complete(p, own)}
	if own.API == v.API {
		for _, api := range slices.Sorted(maps.Keys(v.Also)) {
			p.Bases = append(p.Bases, c.complete(p, plan.Base{API: api, Path: own.Path + v.Also[api], Query: own.Query}))
		}
	}
	usual := c.APIs[own.API].Counting
	p.Models, p.Counting = v.Models, *cmp.Or(v.Counting, &usual)
	if p.Speaks == nil {
		p.Speaks = v.Speaks
	}
	p.Overrides.DropBetas = append(p.Overrides.DropBetas, v.DropBetas...)
	for _, row := range v.Errors {
		p.Errors = append(p.Errors, plan.ErrorRule(row))
	}
}

var (
	deploymentsRoot = regexp.MustCompile(`^$|/openai$`)
	versionSegment  = regexp.MustCompile(`/v\d+((alpha|beta)[^/]*)?(/|$)`)
)

// complete adds the URL shape and the authentication to a base.
func (c *Catalog) complete(p *plan.Provider, base plan.Base) plan.Base {
	api := c.APIs[base.API]
	if base.Auth.Header = cmp.Or(p.AuthHeader, api.AuthHeader); base.Auth.Header == "authorization" {
		base.Auth.Prefix = "Bearer "
	}
	base.Version = api.Version
	switch {
	case api.Publisher != "" && strings.Contains(base.Path, "/projects/"):
		base.Layout, base.Publisher = plan.Publisher, api.Publisher
	case api.Version != "":
		base.Layout = plan.Versioned
	case strings.Contains(base.Path, "/openai/deployments/"),
		deploymentsRoot.MatchString(base.Path) && !versionSegment.MatchString(base.Path):
		base.Layout = plan.Deployments
	}
	return base
}
