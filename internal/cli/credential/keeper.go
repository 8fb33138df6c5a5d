// Package credential gets the secrets that the module cannot read itself: files, and tokens from their issuers. It
// keeps them fresh, and hands them to the module.
package credential

import (
	"context"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
)

// Keeper keeps the credentials of a configuration fresh until Close. As an http.Handler it is plan.SecretsCluster.
type Keeper struct {
	Log     func(journal.Line) // hears when a credential fails and when it is back; may be nil
	AWSFile string             // where to leave AWS credentials for Envoy's signer; may be empty

	mu      sync.Mutex
	config  *config.Config
	aws     aws.Credentials
	entries map[string]*entry // by plan.Secret.Authority
}

// entry is one credential. The Keeper's lock guards its lease.
type entry struct {
	lease
	stop          context.CancelFunc
	tried, served chan struct{} // closed after the first fetch, and after the module's first request
	noteServed    func()
}

// Add starts keeping the credentials of a configuration. It returns once each new one has been tried, or the context ends.
func (k *Keeper) Add(ctx context.Context, c *config.Config) {
	k.mu.Lock()
	if k.config = c; k.entries == nil {
		k.entries = map[string]*entry{}
	}
	for name, credential := range c.Credentials {
		if k.entries[name.Authority()] == nil {
			life, stop := context.WithCancel(context.WithoutCancel(ctx))
			e := &entry{stop: stop, tried: make(chan struct{}), served: make(chan struct{})}
			k.entries[name.Authority()], e.noteServed = e, sync.OnceFunc(func() { close(e.served) })
			go k.renew(life, name, e, k.source(credential))
		}
	}
	k.mu.Unlock()
	k.await(ctx, c, func(e *entry) chan struct{} { return e.tried })
}

// AwaitServed returns once the module has asked for each credential of an added configuration, or the context ends.
func (k *Keeper) AwaitServed(ctx context.Context, c *config.Config) {
	k.await(ctx, c, func(e *entry) chan struct{} { return e.served })
}

func (k *Keeper) await(ctx context.Context, c *config.Config, signal func(*entry) chan struct{}) {
	for name := range c.Credentials {
		if e := k.entry(name.Authority()); e != nil {
			select {
			case <-signal(e):
			case <-ctx.Done():
			}
		}
	}
}

// Retain stops keeping every credential that the configuration does not name.
func (k *Keeper) Retain(c *config.Config) {
	named := map[string]bool{}
	for name := range c.Credentials {
		named[name.Authority()] = true
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.config = c
	for authority, e := range k.entries {
		if !named[authority] {
			e.stop()
			delete(k.entries, authority)
		}
	}
}

// Close stops keeping all credentials.
func (k *Keeper) Close() { k.Retain(&config.Config{}) }

func (k *Keeper) entry(authority string) *entry {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.entries[authority]
}

// Get returns the present value of any secret, or why there is none.
func (k *Keeper) Get(name plan.Secret) (string, error) {
	if !name.Fetched() {
		if value := strings.TrimSpace(os.Getenv(string(name))); value != "" || name == "" {
			return value, nil
		}
		return "", failure("the variable " + name + " is not set")
	}
	value, err := k.value(k.entry(name.Authority()))
	if err != nil {
		return "", failure(string(name) + ": " + err.Error())
	}
	return value, nil
}

// awaitValue is Get for a secret that another depends on, and that may not have been fetched yet.
func (k *Keeper) awaitValue(name plan.Secret) (string, error) {
	if e := k.entry(name.Authority()); e != nil {
		<-e.tried
	}
	return k.Get(name)
}

func (k *Keeper) value(e *entry) (string, error) {
	if e == nil {
		return "", failure("it is no longer in the configuration")
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	return e.at(time.Now())
}

func (k *Keeper) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	e := k.entry(r.Host)
	if e == nil {
		http.NotFound(w, r)
		return
	}
	value, err := k.value(e)
	if err != nil {
		value = plan.Withdrawn
	}
	_, _ = io.WriteString(w, value) // the module asks again
	e.noteServed()
}

// renew fetches a credential again and again, until the context ends.
func (k *Keeper) renew(ctx context.Context, name plan.Secret, e *entry, fetch source) {
	tried := sync.OnceFunc(func() { close(e.tried) })
	defer tried()
	for {
		bounded, cancel := context.WithTimeout(ctx, fetchTimeout)
		asked := time.Now()
		got, err := fetch(bounded)
		if cancel(); ctx.Err() != nil {
			return
		}
		k.mu.Lock()
		before := e.fault
		wait := e.record(asked, got, err)
		fault := e.fault
		k.mu.Unlock()
		switch {
		case k.Log == nil || fault == before:
		case fault == "":
			k.Log(journal.Line{Event: journal.CredentialBack, Reason: string(name)})
		default:
			k.Log(journal.Line{Event: journal.CredentialFailed, Reason: string(name) + ": " + string(fault)})
		}
		tried()
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}
