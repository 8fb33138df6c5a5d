//go:build istio

package istio

import (
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// podRole is what a gateway's pod finds in its AWS chain.
var podRole = aws.Credentials{AccessKeyID: "AKIDDUMMY", SecretAccessKey: "dummy-aws-secret"}

var podRoleVariables = []string{
	"AWS_ACCESS_KEY_ID=" + podRole.AccessKeyID, "AWS_SECRET_ACCESS_KEY=" + podRole.SecretAccessKey,
	"AWS_SESSION_TOKEN=", "AWS_EC2_METADATA_DISABLED=true",
}

// checkSignedFallback gives the backup auth: aws in place of its key, and then its key again.
func (w *world) checkSignedFallback(t *testing.T, gateway proxy, settings string) {
	w.primary.Play(fake.Fail(class.Overloaded))
	w.backup.Play(fake.OK)
	defer w.primary.Play(fake.OK)
	fallBackWith := func(scheme string) (hit fake.Hit) {
		kubectl(t, w.render(t, true, settings, "--namespace=edge"), "apply", "-f", "-")
		harness.Await(t, "a fallback with "+scheme, func() bool {
			if fromApplication("primary.test", "routed").Send().Text != fake.Greeting("backup") {
				return false
			}
			hits := w.backup.Hits()
			hit = hits[len(hits)-1]
			return strings.HasPrefix(hit.Header.Get("Authorization"), scheme)
		})
		return hit
	}

	w.backupSigns = true
	if err := harness.CheckSignature(fallBackWith("AWS4-"), podRole, "eu-west-3"); err != nil {
		t.Error(err)
	}
	if strings.Contains(harness.Get("http://"+gateway.admin+"/config_dump").Body+gateway.Output(), podRole.SecretAccessKey) {
		t.Error("the AWS secret shows in the gateway's dump or log")
	}
	w.backupSigns = false
	fallBackWith("Bearer ")
}
