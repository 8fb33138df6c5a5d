package config

import (
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/http/httpguts"
)

// mention is a place where the file names something outside itself.
type mention struct {
	name string
	at   Problem // without a message
	list bool    // of a variable: it holds several keys
}

// Nameable returns the names of all variables that are set here and that a file could name, sorted.
func Nameable() (names []string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); variableName.MatchString(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// CheckVariables reports, as Problems, each variable that the file names and that holds no usable key here,
// and each key that two clients have.
func (c *Config) CheckVariables() error {
	problems := c.sharedKeys()
	reported := map[string]bool{}
	for _, variable := range c.variables {
		if fault := variable.fault(); fault != "" && !reported[variable.name] {
			reported[variable.name] = true
			problems = append(problems, variable.at.saying("the variable %s %s", variable.name, fault))
		}
	}
	return problems.orNil()
}

func (m mention) fault() string {
	content, set := os.LookupEnv(m.name)
	blank := func(r rune) bool { return unicode.IsSpace(r) || m.list && r == ',' }
	switch content = strings.TrimFunc(content, blank); {
	case !set:
		return "is not set; export it before starting Outrigger"
	case content == "":
		return "is empty; give it a value before starting Outrigger"
	case !m.list && !httpguts.ValidHeaderFieldValue(content):
		return "holds a line break or a control character; it must hold one key"
	}
	return ""
}

// CheckFiles reports, as Problems, each ca_file that is not a readable bundle of certificates here.
func (c *Config) CheckFiles() error {
	var problems Problems
	for _, file := range c.caFiles {
		if _, err := ReadRoots(file.name); err != nil {
			problems = append(problems, file.at.saying("%v", err))
		}
	}
	return problems.orNil()
}

// ReadRoots returns the certificates of a ca_file.
func ReadRoots(path string) (*x509.CertPool, error) {
	bundle, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, errors.Unwrap(err))
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(bundle) {
		return nil, fmt.Errorf("%s holds no certificate in PEM form", path)
	}
	return roots, nil
}
