package config

import (
	"os"
	"slices"
	"strings"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
)

const (
	maxClients = 1000
	maxGlobs   = 256
)

// keyList is a secret with keys that clients present.
type keyList struct {
	secret plan.Secret
	at     Problem // without a message
}

func (f *file) accessFields() []field {
	fields := f.secretFields("client_keys", "the keys that unnamed clients must present, separated by commas or white space", &f.Plan.Access.ClientKeys, true)
	for i := range fields {
		fields[i].shape = fields[i].shape.check(func(v value) { f.addKeyList(v, f.Plan.Access.ClientKeys) })
	}
	return append(fields, field{"clients", "Who may call, by name, and how they share limits.", dictionary(maxClients, f.client)})
}

func (f *file) client(name string) shape {
	c, priority := plan.Client{Name: name, Weight: 1}, "normal"
	glob := func() shape {
		var text string
		return line(&text, maxName).check(func(value) { c.Models = append(c.Models, text) })
	}
	account := scalar(schema{"type": "boolean", "default": false}, func(v value, text string) {
		if c.Account = text == "true"; !c.Account && text != "false" {
			v.fail("%s is neither true nor false", quote(text))
		}
	})
	return object(append(f.secretFields("key", "its key, or several during a rotation", &c.Key, true),
		field{"principal", "In a mesh: a glob on the caller's identity, such as cluster.local/ns/agents/*.", line(&c.Principal, maxName)},
		field{"weight", "Its share of a limit for which calls wait.", count(&c.Weight, maxWeight)},
		field{"priority", "With low, its calls go only when no other call waits for the same limit.", choice(&priority, "normal", "low")},
		field{"rpm", "Its requests a minute, over all targets.", count(&c.Limits.RPM, maxRequests)},
		field{"burst", "Its requests that may leave at once. By default a tenth of rpm, at least 1.", count(&c.Limits.Burst, maxRequests)},
		field{"tpm", "Its tokens a minute, over all targets.", count(&c.Limits.TPM, maxTokens)},
		field{"max_concurrent", "Its attempts under way at once.", count(&c.Limits.MaxConcurrent, maxRequests)},
		field{"models", "Globs of the models that it may ask for. By default any.", list(maxGlobs, glob).with(schema{"minItems": 1})},
		field{"account", "Whether it may reach the shared account's files, batches and fine-tuning.", account},
	)...).check(func(v value) {
		finishLimits(v, &c.Limits)
		c.Low, c.Principal = priority == "low", strings.TrimPrefix(c.Principal, "spiffe://")
		switch {
		case !providerName.MatchString(name) || name == metrics.Unnamed:
			v.fail("a client's name has up to 128 letters, digits, dots, dashes and underscores, and is not %s", metrics.Unnamed)
		case c.Key == "" && c.Principal == "":
			v.fail("needs key_env, key_file or principal, by which its calls are known")
		case len(c.Models) == 0 && v.has("models"):
			v.at("models").fail("is empty; name the models, or remove it to allow any")
		case c.Principal != "" && slices.ContainsFunc(f.Plan.Clients, func(other plan.Client) bool { return plan.Match(other.Principal, c.Principal) }):
			v.at("principal").fail("is covered by an earlier client's, and the first match wins; put the narrower one first")
		case c.Key != "":
			f.addKeyList(v, c.Key)
		}
	}).then(func(value) {
		f.Plan.Clients, f.Plan.Accounting.AskUsage = append(f.Plan.Clients, c), true
	})
}

func (f *file) addKeyList(v value, secret plan.Secret) {
	if earlier := f.keyList(secret); earlier != nil {
		v.fail("has the same keys as %s; give each client its own", earlier.at.Key)
	}
	f.keyLists = append(f.keyLists, keyList{secret, v.place()})
}

func (c *Config) keyList(secret plan.Secret) *keyList {
	if i := slices.IndexFunc(c.keyLists, func(list keyList) bool { return list.secret == secret }); i >= 0 {
		return &c.keyLists[i]
	}
	return nil
}

// sharedKeys reports each client that has a key of an earlier one. What cannot be read here is reported elsewhere.
func (c *Config) sharedKeys() (problems Problems) {
	owners := map[string]string{}
	for _, list := range c.keyLists {
		content := os.Getenv(string(list.secret))
		if list.secret.Fetched() {
			data, _ := os.ReadFile(c.Credentials[list.secret].File)
			content = string(data)
		}
		for _, key := range plan.SplitKeys(content) {
			if owner := owners[key]; owner != "" && owner != list.at.Key {
				problems = append(problems, list.at.saying("has a key that is also in %s; give each client its own", owner))
				break
			}
			owners[key] = list.at.Key
		}
	}
	return problems
}
