package clouds

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// The probe gets its credentials as `outrigger run` does, and needs no Envoy.
func TestEachLinkOfTheChains(t *testing.T) {
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.FormValue("WebIdentityToken") == "dummy-jwt":
			fmt.Fprint(w, `<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials><AccessKeyId>AKIDDUMMY</AccessKeyId>`+
				`<SecretAccessKey>dummy-secret</SecretAccessKey><SessionToken></SessionToken><Expiration>2100-01-01T00:00:00Z</Expiration>`+
				`</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`)
		case r.FormValue("client_assertion") == "dummy-jwt", r.FormValue("assertion") != "", r.Header.Get("Metadata-Flavor") == "Google":
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, `{"access_token":"dummy-token","token_type":"Bearer","expires_in":3600}`)
		default:
			http.NotFound(w, r)
		}
	}))
	defer issuer.Close()
	provider, jwt := harness.Provider(t, "a", nil), mount(t, "dummy-jwt")
	provider.Play(checked(t, func(hit fake.Hit) error {
		if bearer(hit) == "dummy-token" {
			return nil
		}
		return harness.CheckSignature(hit, aws.Credentials{AccessKeyID: "AKIDDUMMY", SecretAccessKey: "dummy-secret"}, "eu-west-3")
	}, fake.OK))
	key := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(harness.Must(rsa.GenerateKey(rand.Reader, 2048)))})
	account := harness.Must(json.Marshal(harness.Map{"type": "service_account", "client_email": "a@b.test", "private_key": string(key), "token_uri": issuer.URL}))

	const signed = "auth: aws, region: eu-west-3"
	for name, tc := range map[string]struct {
		keys string
		env  []string
		want string
	}{
		"an AWS profile": {signed, []string{
			"AWS_PROFILE=work", "AWS_SHARED_CREDENTIALS_FILE=" + string(mount(t, "[work]\naws_access_key_id=AKIDDUMMY\naws_secret_access_key=dummy-secret\n")),
		}, " ok\n"},
		"web identity": {signed, []string{
			"AWS_ROLE_ARN=arn:aws:iam::000000000000:role/dummy", "AWS_WEB_IDENTITY_TOKEN_FILE=" + string(jwt), "AWS_ENDPOINT_URL_STS=" + issuer.URL,
		}, " ok\n"},
		"no AWS credentials":   {signed, nil, "FAILED: aws:default: "},
		"a service account":    {"auth: google", []string{"GOOGLE_APPLICATION_CREDENTIALS=" + string(mount(t, string(account)))}, " ok\n"},
		"a metadata server":    {"auth: google", []string{"GCE_METADATA_HOST=" + issuer.Listener.Addr().String()}, " ok\n"},
		"a workload's own JWT": {fmt.Sprintf("oauth: {token_url: %s, client_id: app, assertion_file: %s}", issuer.URL, jwt), nil, " ok\n"},
	} {
		file := harness.WriteFile(t, filepath.Join(t.TempDir(), "outrigger.yaml"),
			fmt.Appendf(nil, "{providers: {a: {url: %s/v1, %s}}, routes: [{targets: [a/model]}]}", provider.URL(), tc.keys))
		env := append([]string{"HOME=" + t.TempDir(), "AWS_CONFIG_FILE=" + os.DevNull, "GOOGLE_APPLICATION_CREDENTIALS="}, tc.env...)
		out, _ := harness.Command("", env, harness.Built("outrigger"), "check", "--probe", "-c", file).CombinedOutput()
		if wantNoSecret(t, string(out)); !strings.Contains(string(out), tc.want) {
			t.Errorf("%s:\n%s", name, out)
		}
	}
}
