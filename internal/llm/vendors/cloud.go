package vendors

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/outrigger-dev/outrigger/config/plan"
)

// Cloud is a vendor that serves several makers' models, each API below one root. Its texts may hold {region},
// {project} and {resource}.
type Cloud struct {
	Host    string
	Regions map[string]string // the hosts of the regions that do not fit Host
	Path    string            // of the root
	Auth    string            // its usual value of auth
	Bases   []CloudBase
}

// CloudBase is one of a cloud's APIs.
type CloudBase struct {
	API            plan.API
	Path           string // below the root
	AuthHeader     string `yaml:"auth_header"`
	ModelPrefix    string `yaml:"model_prefix"`
	Invoke         bool
	Models, Except []string
}

// Place is where an account is in its cloud.
type Place struct{ Region, Project, Resource string }

// Fill puts the place into one of a cloud's texts.
func (p Place) Fill(text string) (string, error) {
	for _, part := range [][2]string{{"project", p.Project}, {"region", p.Region}, {"resource", p.Resource}} {
		if mark := "{" + part[0] + "}"; strings.Contains(text, mark) {
			if part[1] == "" {
				return "", fmt.Errorf("needs a %s; add the key %[1]s", part[0])
			}
			text = strings.ReplaceAll(text, mark, part[1])
		}
	}
	return text, nil
}

// URL returns the address of a place, with no path.
func (c *Cloud) URL(p Place) (string, error) {
	return p.Fill("https://" + cmp.Or(c.Regions[p.Region], c.Host))
}

// Uses reports whether the cloud's address depends on that key of the place.
func (c *Cloud) Uses(key string) bool { return strings.Contains(c.Host+c.Path, "{"+key+"}") }

// Root cuts a path into the cloud's root and the API below it, if it names one. It reports whether the path is either.
func (c *Cloud) Root(path string) (root string, api plan.API, known bool) {
	for _, base := range c.Bases {
		if root, found := strings.CutSuffix(path, base.Path); found {
			return root, base.API, strings.Count(root, "/") >= strings.Count(c.Path, "/")
		}
	}
	return path, "", strings.Count(path, "/") == strings.Count(c.Path, "/")
}

// ResolveCloud is Resolve for a provider whose vendor is a cloud. The given API, if any, comes first.
func (c *Catalog) ResolveCloud(p *plan.Provider, root, query string, first plan.API) {
	var bases []plan.Base
	for _, row := range c.Vendors[p.Vendor].Cloud.Bases {
		base := c.complete(&plan.Provider{AuthHeader: cmp.Or(p.AuthHeader, row.AuthHeader)}, plan.Base{
			API: row.API, Path: root + row.Path, Query: query,
			Models: row.Models, Except: row.Except, ModelPrefix: row.ModelPrefix, Invoke: row.Invoke,
		})
		if bases = append(bases, base); row.API == first {
			bases = slices.Insert(bases[:len(bases)-1], 0, base)
		}
	}
	c.Resolve(p, bases[0])
	p.Bases = bases
}

// IsPreset reports whether a provider of this vendor needs no url.
func (v Vendor) IsPreset() bool { return v.URL != "" || v.Cloud != nil }
