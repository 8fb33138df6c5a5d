// Package vendors reads vendors.yaml, which holds all that is known of vendors and their models.
// Only the host imports it: package config copies what the module needs into the plan.
package vendors

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
)

//go:embed vendors.yaml
var data []byte

// Known is the catalog in vendors.yaml.
var Known = func() *Catalog {
	c, err := Parse(data)
	if err != nil {
		panic(err)
	}
	return c
}()

// Catalog is a parsed data file.
type Catalog struct {
	Date     string
	Sources  []string
	APIs     map[plan.API]API
	Families map[string][]Row
	Unknown  map[plan.API]*RuleSet // for a server, or a vendor's API, that has no rules of its own
	Vendors  map[plan.Vendor]Vendor
}

// API holds the defaults for the servers of one API.
type API struct {
	AuthHeader string `yaml:"auth_header"`
	Version    string // what its SDKs put after the base URL; empty if the base includes the version
	Publisher  string // whose models a cloud project serves through it
	Surplus    []string
	Counting   plan.Counting
}

// Vendor is what is known of one vendor. The zero value stands for a server that is not recognised.
type Vendor struct {
	URL         string              // as its own SDK takes it; with one, the vendor's name is a preset
	API         plan.API            // by default OpenAI's
	Cloud       *Cloud              // in place of URL and Also, where the address depends on the account
	Also        map[plan.API]string // its other APIs, each with its path below the URL
	Speaks      []plan.Format       // the formats of OpenAI's API that it serves; by default all
	DropBetas   []string            `yaml:"drop_betas"` // globs of the beta flags that it rejects
	Hosts       []string            // endings of its hosts, besides that of the URL
	Models      []string            // globs of the models that are its own; none for a host of others' models
	Deployments bool                // its users choose the names of their models
	KeyEnv      string              `yaml:"key_env"`  // the variable in which its own SDK looks for a key
	StandIn     string              `yaml:"stand_in"` // a live model that calls tools, which `outrigger init` names as a fallback
	Keyless     bool                // it serves without a key
	Counting    *plan.Counting      // how it counts tokens against its limits; by default as its API does
	Errors      []ErrorRow          // codes and messages that could mean something else on another server
	Rules       map[plan.API]*RuleSet
	Retired     map[string][]string // globs of the models that it no longer serves, by date
}

// ErrorRow is a plan.ErrorRule with its class by name.
type ErrorRow plan.ErrorRule

// UnmarshalYAML implements yaml.Unmarshaler.
func (r *ErrorRow) UnmarshalYAML(decode func(any) error) error {
	var row struct {
		Class       string
		About       plan.Subject
		Statuses    []int
		Codes, Says []string
	}
	if err := decode(&row); err != nil {
		return err
	}
	if !slices.Contains([]plan.Subject{"", plan.AboutRequest, plan.AboutKey, plan.AboutModel}, row.About) {
		return fmt.Errorf("an error cannot be about %s", row.About)
	}
	c, err := class.Parse(row.Class)
	*r = ErrorRow{Class: c, About: row.About, Statuses: row.Statuses, Codes: row.Codes, Says: row.Says}
	return err
}

// RuleSet says what a vendor accepts through one API.
type RuleSet struct {
	Dialect map[string]any // keys of plan.Dialect, for all models
	Rows    []Row          // the first match applies
	Family  string         // more rows, after those

	resolved []plan.Rule
}

// Row changes the dialect of the models that match one of its globs.
type Row struct {
	Match   []string
	Dialect map[string]any
}

// Parse reads a data file. An unknown key is an error.
func Parse(text []byte) (*Catalog, error) {
	var c Catalog
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(&c); err != nil {
		return nil, fmt.Errorf("vendors: %w", err)
	}
	sets := slices.Collect(maps.Values(c.Unknown))
	for name, v := range c.Vendors {
		if _, err := url.Parse(v.URL); err != nil {
			return nil, fmt.Errorf("vendors: %w", err)
		}
		if v.Counting != nil && !slices.Contains([]plan.CapRule{plan.CapAdded, plan.CapIfLarger, plan.CapIgnored}, v.Counting.OutputCap) {
			return nil, fmt.Errorf("vendors: %s: output_cap cannot be %s", name, v.Counting.OutputCap)
		}
		v.API = cmp.Or(v.API, plan.OpenAI)
		c.Vendors[name], sets = v, slices.AppendSeq(sets, maps.Values(v.Rules))
	}
	for _, set := range sets {
		if err := set.resolve(c.Families); err != nil {
			return nil, fmt.Errorf("vendors: %w", err)
		}
	}
	return &c, nil
}

// resolve lays each row over the set's dialect, so that the module has only to find the first match.
func (s *RuleSet) resolve(families map[string][]Row) error {
	family, known := families[s.Family]
	if !known && s.Family != "" {
		return fmt.Errorf("no family is named %s", s.Family)
	}
	for _, row := range slices.Concat(s.Rows, family, []Row{{Match: []string{"*"}}}) {
		rule := plan.Rule{Models: row.Match}
		if err := cmp.Or(overlay(&rule.Dialect, s.Dialect), overlay(&rule.Dialect, row.Dialect)); err != nil {
			return fmt.Errorf("the dialect of %v: %w", row.Match, err)
		}
		s.resolved = append(s.resolved, rule)
	}
	return nil
}

// overlay sets the fields that the keys name, and leaves the others.
func overlay(d *plan.Dialect, keys map[string]any) error {
	text, err := json.Marshal(keys)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(d)
}

// Rules returns the rules for a vendor's models on one API.
func (c *Catalog) Rules(vendor plan.Vendor, api plan.API) []plan.Rule {
	if set := cmp.Or(c.Vendors[vendor].Rules[api], c.Unknown[api]); set != nil {
		return set.resolved
	}
	return nil
}

// Names returns every vendor's name, sorted.
func (c *Catalog) Names() (names []string) {
	for _, name := range slices.Sorted(maps.Keys(c.Vendors)) {
		names = append(names, string(name))
	}
	return names
}

// Presets returns the names that need no url, sorted.
func (c *Catalog) Presets() []string {
	return slices.DeleteFunc(c.Names(), func(name string) bool { return !c.Vendors[plan.Vendor(name)].IsPreset() })
}

// At returns the vendor that a Host header names, if it is a known one.
func (c *Catalog) At(host string) plan.Vendor {
	for name, v := range c.Vendors {
		if v.URL != "" && v.Base().Host == host || slices.ContainsFunc(v.Hosts, func(end string) bool { return plan.Match("*"+end, host) }) {
			return name
		}
	}
	return ""
}

// Base returns the vendor's URL, parsed.
func (v Vendor) Base() *url.URL {
	base, _ := url.Parse(v.URL) // Parse has checked it
	return base
}

// RetiredOn returns the date on which the vendor retired a model, if it has.
func (v Vendor) RetiredOn(model string) (date string, retired bool) {
	for date, globs := range v.Retired {
		if plan.MatchAny(globs, model) {
			return date, true
		}
	}
	return "", false
}
