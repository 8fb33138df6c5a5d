//go:build istio

package istio

import (
	"net/http"
	"slices"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/cli/status"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// checkIdentity has the egress gateway name a client by its sidecar's certificate. The configuration is put back to
// the given settings afterwards.
func (w *world) checkIdentity(t *testing.T, gateway proxy, settings string) {
	configure := func(more string) {
		kubectl(t, w.render(t, true, settings+more, "--namespace=edge"), "apply", "-f", "-")
	}
	call := harness.Call{URL: "http://127.0.0.1", Host: "primary.test", Model: "routed", Headers: map[string]string{
		header.Principal: "spiffe://cluster.local/ns/others/sa/proxy",
	}}
	const others = "clients:\n  others: {principal: cluster.local/ns/others/*}\n"
	w.primary.Play(fake.OK)

	configure(others + "  apps: {principal: cluster.local/ns/apps/sa/proxy}\n")
	harness.Await(t, "a call under the name of the application's identity", func() bool {
		call.Send()
		report, err := status.Read(t.Context(), gateway.admin)
		return err == nil && slices.ContainsFunc(report.Clients, func(c status.Client) bool { return c.Name == "apps" && c.Usage.Served > 0 })
	})

	configure(others) // the identity that the application states for itself counts for nothing
	awaitReply(t, call, http.StatusUnauthorized, "client keys")

	configure("")
	awaitReply(t, call, http.StatusOK, "[DONE]")
}
