package config

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/outrigger-dev/outrigger/config/plan"
)

// Credential says where a secret comes from that is no variable's value.
type Credential struct {
	Kind   CredentialKind
	File   string  // of KeyFile: an absolute path
	List   bool    // of KeyFile: it holds several keys
	OAuth  OAuth   // of OAuthToken
	Region string  // of AWSChain: where to ask for a role, unless the chain says so itself
	Value  string  // of ProxyPassword
	At     Problem // where the file names it, without a message
}

// CredentialKind is a way to get a secret.
type CredentialKind string

// The kinds. Each starts the plan.Secret of its credentials.
const (
	KeyFile       CredentialKind = "file"
	OAuthToken    CredentialKind = "oauth"
	GoogleToken   CredentialKind = "google"
	AWSChain      CredentialKind = "aws"
	ProxyPassword CredentialKind = "proxy" // the one in HTTPS_PROXY
)

// OAuth is a grant of client credentials.
type OAuth struct {
	TokenURL, ClientID, Scope string
	Secret                    plan.Secret
	Assertion                 plan.Secret // a JWT in the secret's place, as workload identity provides
}

// Refuse returns, as Problems, why the credentials of some kinds cannot be used. It is nil if there are none.
func (c *Config) Refuse(why map[CredentialKind]string) error {
	var problems Problems
	for _, name := range slices.Sorted(maps.Keys(c.Credentials)) {
		if credential := c.Credentials[name]; why[credential.Kind] != "" {
			problems = append(problems, credential.At.saying("%s", why[credential.Kind]))
		}
	}
	return problems.orNil()
}

// addCredential registers a credential for the host to get and the module to fetch, and returns its name.
func (f *file) addCredential(v value, which string, c Credential) plan.Secret {
	name := plan.Secret(string(c.Kind) + ":" + which)
	if _, known := f.Credentials[name]; !known {
		if f.Credentials == nil {
			f.Credentials = map[plan.Secret]Credential{}
		}
		c.At = v.place()
		f.Credentials[name], f.Plan.Secrets = c, append(f.Plan.Secrets, name)
	}
	return name
}

// secretFields returns the two ways to name a secret: STEM_env and STEM_file. With list, it holds several keys.
func (f *file) secretFields(stem, what string, secret *plan.Secret, list bool) []field {
	return []field{
		{stem + "_env", "The variable that holds " + what + ".", f.variable((*string)(secret), list)},
		{stem + "_file", "The file that holds " + what + ". New content takes effect with no restart.", f.secretFile(secret, list)},
	}
}

func (f *file) secretFile(secret *plan.Secret, list bool) shape {
	var path string
	return line(&path, maxText).check(func(v value) {
		switch absolute, err := f.absolute(path); {
		case *secret != "":
			v.fail("is a second source for the same secret; keep one")
		case keyPrefix.MatchString(path) && filepath.Base(path) == path:
			v.fail("this looks like a key, and keys are never in the file; give the path of the file that holds it")
		case err != nil:
			v.fail("cannot be found (%v); give an absolute path", err)
		default:
			*secret = f.addCredential(v, absolute, Credential{Kind: KeyFile, File: absolute, List: list})
		}
	})
}

// oauth is a grant whose tokens take the place of a provider's key.
func (f *file) oauth(key *plan.Secret) shape {
	var o OAuth
	return object(slices.Concat([]field{
		{"token_url", "Where the issuer grants tokens.", line(&o.TokenURL, maxText)},
		{"client_id", "The application's id at the issuer.", line(&o.ClientID, maxText)},
		{"scope", "The scopes to ask for, separated by spaces.", line(&o.Scope, maxText)},
		{"assertion_file", "A file with a JWT that stands in for the secret, as workload identity provides.", f.secretFile(&o.Assertion, false)},
	}, f.secretFields("secret", "the client secret", &o.Secret, false))...).requiring("token_url", "client_id").check(func(v value) {
		u, _, err := parseURL(o.TokenURL, "http")
		if err == nil {
			err = checkNoKey(u)
		}
		switch {
		case o.TokenURL == "" || o.ClientID == "":
			v.fail("needs token_url and client_id")
		case err != nil:
			v.at("token_url").fail("%v", err)
		case (o.Secret == "") == (o.Assertion == ""):
			v.fail("needs one of secret_env, secret_file and assertion_file")
		case *key != "":
			v.fail("takes the place of a key; remove key_env and key_file")
		default:
			digest := sha256.Sum256(fmt.Append(nil, o))
			*key = f.addCredential(v, fmt.Sprintf("%s#%x", u.Host, digest[:6]), Credential{Kind: OAuthToken, OAuth: o})
		}
	})
}

// authFields are the ways to give a provider credentials.
func (f *file) authFields(p *provider) []field {
	return slices.Concat(f.secretFields("key", "its key, in place of the client's own", &p.Key, false),
		[]field{{"oauth", "Gets tokens with client credentials, in place of a key.", f.oauth(&p.Key)}}, p.fields())
}
