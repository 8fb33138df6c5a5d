package chaos

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// judge returns what is wrong with the reply, if anything is. The checksum is that of the request as it was sent.
func (c *call) judge(reply harness.Reply, checksum uint32) error {
	provider := answeredBy(reply)
	answer, hits := c.answer(provider, checksum), c.primaryHits.Load()+c.backupHits.Load()
	want := c.expected()
	if c.primaryHits.Load() == 0 && want != refused {
		want = served
	}
	switch {
	case c.badKey.Load() != nil:
		return *c.badKey.Load()
	case want == refused && (reply.Status != http.StatusUnauthorized || hits > 0):
		return fmt.Errorf("its key was revoked, and it made %d attempts", hits)
	case !strings.HasPrefix(answer, reply.Text) || reply.Err == nil && reply.Text != answer:
		return fmt.Errorf("it got %.200q in place of %.200q", reply.Text, answer)
	case hits > c.mostAttempts():
		return fmt.Errorf("it made %d attempts", hits)
	case c.hungUp(reply):
		return nil
	case c.policy == defaultBreaker && c.fault.name == healthy.name && provider == backup:
		return errors.New("another caller's failures diverted it")
	case errors.Is(reply.Err, harness.ErrUnfinished), errors.Is(reply.Err, harness.ErrNotJSON),
		errors.Is(reply.Err, context.DeadlineExceeded), want == served:
		return reply.Err
	case reply.Err == nil:
		return errors.New("it succeeded, after a fault that is final")
	case hits > 1:
		return fmt.Errorf("it was sent again after a fault that is final: %w", reply.Err)
	case want == broken && reply.Text == "",
		want == rejected && reply.Status/100 != 4:
		return fmt.Errorf("it failed in the wrong way: %w", reply.Err)
	}
	return nil
}

// hungUp reports whether the client left before the call had ended.
func (c *call) hungUp(reply harness.Reply) bool {
	return c.hangUp > 0 && errors.Is(reply.Err, context.DeadlineExceeded)
}

// mostAttempts allows one more on each target for a client's own retry.
func (c *call) mostAttempts() int32 {
	if c.retried.Load() {
		return maxAttempts + 2
	}
	return maxAttempts
}

// answeredBy returns the provider that the gateway names in a reply: the primary, the backup or none.
func answeredBy(reply harness.Reply) string {
	provider, _, _ := strings.Cut(reply.Header.Get(header.Target), "-")
	return provider
}
