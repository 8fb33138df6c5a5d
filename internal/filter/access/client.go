package access

import (
	"crypto/sha256"
	"slices"
	"strings"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/endpoint"
)

// keysFresh is how long a key goes on working after its secret has dropped it.
const keysFresh = 250 * time.Millisecond

// keyring knows the owner of each client key. It looks keys up by their digests, so that its timing tells nothing of them.
type keyring struct {
	get     func(plan.Secret) string
	sources []keySource
	owners  map[[sha256.Size]byte]*keySource // nil for a key that two sources hold
	readAt  clock.Instant
}

type keySource struct {
	secret  plan.Secret
	client  *plan.Client // nil for the unnamed clients
	content string       // as it was last read
}

func (k *keyring) refresh(now clock.Instant) {
	changed := false
	for i := range k.sources {
		s := &k.sources[i]
		content := k.get(s.secret)
		changed, s.content = changed || content != s.content, content
	}
	if k.readAt = now; !changed {
		return
	}
	k.owners = map[[sha256.Size]byte]*keySource{}
	for i := range k.sources {
		for _, key := range plan.SplitKeys(k.sources[i].content) {
			digest, owner := sha256.Sum256([]byte(key)), &k.sources[i]
			if earlier, taken := k.owners[digest]; taken && earlier != owner {
				owner = nil
			}
			k.owners[digest] = owner
		}
	}
}

// find returns the source of the first key that has one, and all of the keys that are the gateway's.
func (k *keyring) find(now clock.Instant, keys []string) (first *keySource, own []string) {
	if now >= k.readAt.Add(keysFresh) {
		k.refresh(now)
	}
	if first, own = k.lookUp(keys); own == nil && k.readAt != now { // the key may be new
		k.refresh(now)
		return k.lookUp(keys)
	}
	return first, own
}

func (k *keyring) lookUp(keys []string) (first *keySource, own []string) {
	for _, key := range keys {
		if owner, known := k.owners[sha256.Sum256([]byte(key))]; known {
			if own = append(own, key); first == nil {
				first = owner
			}
		}
	}
	return first, own
}

// Caller is who has made a request.
type Caller struct {
	Client  *plan.Client // nil where it has no name
	ownKeys []string
}

// Owns reports whether a key that the request presents is one of the gateway's, which no provider may see. The
// answer holds for the whole call, even through a rotation.
func (c *Caller) Owns(key string) bool { return slices.Contains(c.ownKeys, key) }

// Name returns the client's name, or "" if it has none.
func (c *Caller) Name() string {
	if c.Client == nil {
		return ""
	}
	return c.Client.Name
}

// CheckEndpoint returns why the caller may not use an endpoint, or nil. What is not known to be harmless is the account's.
func (c *Caller) CheckEndpoint(e *endpoint.Endpoint) *llm.Problem {
	if c.Client == nil || c.Client.Account || !e.ReachesAccount() {
		return nil
	}
	return c.denied("the account's files, batches, jobs and other such endpoints; that takes account: true")
}

// CheckModels returns why the caller may not make a request that names these models, in its path and its body, or nil.
func (c *Caller) CheckModels(usesModel bool, named ...string) *llm.Problem {
	if c.Client == nil || len(c.Client.Models) == 0 {
		return nil
	}
	unknown := usesModel
	for _, model := range named {
		if model != "" && !plan.MatchAny(c.Client.Models, model) {
			return c.denied("this model; its models are " + strings.Join(c.Client.Models, ", "))
		}
		unknown = unknown && model == ""
	}
	if unknown {
		return c.denied("a model that the request does not name")
	}
	return nil
}

func (c *Caller) denied(what string) *llm.Problem {
	return &llm.Problem{Class: class.Auth, Status: 403, Message: "the client " + c.Client.Name + " may not use " + what}
}
