package clouds

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// world is the mocks, and a configuration that has each kind of credential.
type world struct {
	*harness.Gateway
	issuer                                                    *issuer
	egress                                                    *egress
	down, direct, east, west, google, entra, filed, far, last *fake.Provider
	key, proxyPassword, redisPassword                         mounted
	config                                                    harness.Map
	env                                                       []string
}

func newWorld(t *testing.T) *world {
	t.Helper()
	w := &world{issuer: startIssuer(t), key: mount(t, "dummy-key-1\n"), proxyPassword: mount(t, "dummy-proxy-1\n")}
	for name, p := range map[string]**fake.Provider{
		"down": &w.down, "direct": &w.direct, "east": &w.east, "west": &w.west, "google": &w.google, "entra": &w.entra, "filed": &w.filed, "last": &w.last,
	} {
		*p = harness.Provider(t, name, nil)
	}
	authority := harness.Must(fake.NewAuthority())
	roots := harness.WriteFile(t, filepath.Join(t.TempDir(), "ca.pem"), authority.PEM())
	w.far = harness.Provider(t, "far", harness.Must(authority.Issue("far.test")))
	w.far.Play(checked(t, func(hit fake.Hit) error {
		if text := fmt.Sprint(hit.Header); strings.Contains(text, "Basic ") {
			return fmt.Errorf("the proxy's login came along: %s", text)
		}
		return nil
	}, fake.WithHeaders(fake.OK, "Connection", "close"))) // so that each call needs a tunnel
	w.egress = startEgress(t, w.far)
	w.egress.passwords.Store("gateway:dummy-proxy-1", true)
	w.down.Play(fake.Fail(class.Overloaded))
	w.entra.Play(checked(t, w.issuer.checkBearer, fake.OK))
	w.google.Play(checked(t, w.issuer.checkBearer, claude("from google", allEvents, "")))
	w.east.Play(checked(t, w.issuer.checkSigned("us-east-1"), fake.OK))

	w.config = harness.Map{}
	harness.Check(t, yaml.Unmarshal(fmt.Appendf(nil, `
proxy: {url: "http://gateway@%s", password_file: %s}
retry: {base: 10ms}
breaker: {threshold: 1000}
providers:
  down: {url: %s, api: anthropic, key_env: PROVIDER_KEY}
  direct: {url: %s, vendor: anthropic, key_env: PROVIDER_KEY}
  east: {url: %s, vendor: bedrock, region: us-east-1}
  west: {url: %s, vendor: bedrock, region: us-west-2}
  google: {url: %s, vendor: vertex, project: acme, region: us-east5}
  entra: {url: %s, vendor: foundry, oauth: {token_url: %s/token, client_id: app, secret_env: ENTRA_SECRET}}
  filed: {url: %s/v1, key_file: %s}
  last: {url: %s/v1, key_env: PROVIDER_KEY}
  far: {url: "https://far.test/v1", ca_file: %s, key_env: PROVIDER_KEY}
  impostor: {url: "https://impostor.test/v1", ca_file: %[13]s, key_env: PROVIDER_KEY}
routes:
  - {model: claude-signed, targets: [down, east/anthropic.*]}
  - {model: claude-vertex*, targets: [google]}
  - {model: claude-anywhere, targets: [google, direct/claude-direct]}
  - {model: "*anthropic.claude-regional*", targets: [direct, east, west]}
  - {model: anthropic.claude-anywhere, targets: [east, last/other]}
  - {model: amazon.*, targets: [east, west]}
  - {model: gemini-*, targets: [google]}
  - {model: gpt-entra, targets: [entra]}
  - {model: gpt-guarded, targets: [entra, last]}
  - {model: filed, targets: [filed]}
  - {model: far, targets: [far]}
  - {model: impostor, targets: [impostor]}
`, w.egress.addr, w.proxyPassword, w.down.URL(), w.direct.URL(), w.east.URL(), w.west.URL(), w.google.URL(), w.entra.URL(), w.issuer.URL,
		w.filed.URL(), w.key, w.last.URL(), roots), &w.config))
	user := `{"type":"authorized_user","client_id":"app","client_secret":"dummy-secret","refresh_token":"dummy","token_uri":"` + w.issuer.URL + `/token"}`
	w.env = []string{
		"ENTRA_SECRET=dummy-secret", "PROVIDER_KEY=sk-gateway", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
		"AWS_CONTAINER_CREDENTIALS_FULL_URI=" + w.issuer.URL + "/role", "GOOGLE_APPLICATION_CREDENTIALS=" + string(mount(t, user)),
	}
	return w
}

func (w *world) file(t *testing.T) string {
	t.Helper()
	return harness.WriteFile(t, filepath.Join(t.TempDir(), "outrigger.yaml"), harness.Must(json.Marshal(w.config)))
}

func ask(base, path, model string) harness.Reply {
	return harness.Fetch(http.MethodPost, base+path, `{"model":"`+model+`","max_tokens":16,"messages":[{"role":"user","content":"hi"}]}`)
}

const messages, chat = "/v1/messages", "/v1/chat/completions"

func wantFrom(t *testing.T, provider string, reply harness.Reply) {
	t.Helper()
	if by, _, _ := strings.Cut(reply.Header.Get(header.Target), "/"); reply.Status != http.StatusOK || by != provider {
		t.Errorf("wanted an answer of %s, got %v %s", provider, reply, reply.Header.Get(header.Trail))
	}
}

func wantNoSecret(t *testing.T, text string) {
	t.Helper()
	if at := strings.Index(text, "dummy-"); at >= 0 {
		t.Errorf("a secret shows: %s", text[max(0, at-200):min(len(text), at+40)])
	}
}

func lastHit(p *fake.Provider) fake.Hit {
	hits := p.Hits()
	if len(hits) == 0 {
		return fake.Hit{}
	}
	return hits[len(hits)-1]
}

func TestUnderRun(t *testing.T) {
	w := newWorld(t)
	w.redisPassword = mount(t, "dummy-redis")
	w.config["redis"] = harness.Map{"url": harness.StartRedis(t, "--requirepass", "dummy-redis").URL(), "password_file": w.redisPassword}
	t.Run("the probe", w.testProbe)
	w.Gateway = harness.Start(t, harness.Options{Config: w.config, Env: w.env})
	t.Run("rotation under load", w.testRotation)
	t.Run("bad key files", w.testBadKeyFiles)
	t.Run("any client, any model", w.testPresets)
	t.Run("TLS is checked through the proxy", func(t *testing.T) {
		before := w.far.Count()
		if reply := ask(w.URL(), chat, "impostor"); reply.Status != http.StatusBadGateway || w.far.Count() != before {
			t.Errorf("a server with another name's certificate was called: %v", reply)
		}
	})
	t.Run("the Bedrock SDK", w.testBedrockClient)
	t.Run("Converse", w.testConverse)
	t.Run("the Vertex SDK", w.testVertexClient)
	t.Run("a reload names a new file", func(t *testing.T) {
		w.config["providers"].(harness.Map)["filed"].(harness.Map)["key_file"] = mount(t, "dummy-key-new")
		w.filed.Play(fake.OK)
		harness.Check(t, w.Reload(w.config))
		if wantFrom(t, "filed", ask(w.URL(), chat, "filed")); bearer(lastHit(w.filed)) != "dummy-key-new" {
			t.Error("the old file is still in force")
		}
	})
	t.Run("the issuer is down", w.testIssuerDown)
	wantNoSecret(t, w.Output()+harness.Must(w.Admin("/config_dump")))
	if strings.Contains(w.Output(), "redis_lost") {
		t.Error("Redis refused the password from the file")
	}
}

func (w *world) testProbe(t *testing.T) {
	out, _ := harness.Command("", w.env, harness.Built("outrigger"), "check", "--probe", "--model=claude-vertex", "-c", w.file(t)).CombinedOutput()
	wantNoSecret(t, string(out))
	results := map[string]string{}
	for line := range strings.Lines(string(out)) {
		if words := strings.Fields(line); len(words) > 3 {
			results[words[0]+" "+words[1]] = words[len(words)-1]
		}
	}
	for _, target := range []string{"claude-signed east/anthropic.*", "claude-vertex* google", "gpt-entra entra", "filed filed", "far far"} {
		if results[target] != "ok" {
			t.Errorf("%s failed:\n%s", target, out)
		}
	}
}

// testRotation keeps calling until each credential has been replaced, and the old one is refused.
func (w *world) testRotation(t *testing.T) {
	var (
		load sync.WaitGroup
		done atomic.Bool
	)
	for _, lane := range [][3]string{
		{"east", messages, "claude-signed"}, {"google", messages, "claude-vertex"}, {"entra", chat, "gpt-entra"}, {"filed", chat, "filed"}, {"far", chat, "far"},
	} {
		load.Go(func() {
			for ; !done.Load() && !t.Failed(); time.Sleep(50 * time.Millisecond) {
				wantFrom(t, lane[0], ask(w.URL(), lane[1], lane[2]))
			}
		})
	}
	defer load.Wait()
	defer done.Store(true)
	time.Sleep(time.Second)
	w.egress.passwords.Store("gateway:dummy-proxy-2", true)
	w.key.swap(t, "dummy-key-2\n")
	w.proxyPassword.swap(t, "dummy-proxy-2\n")
	time.Sleep(tokenLife)
	w.egress.passwords.Delete("gateway:dummy-proxy-1")
	time.Sleep(2 * time.Second)
	for _, p := range []*fake.Provider{w.east, w.google, w.entra, w.filed} {
		seen := map[string]bool{}
		for _, hit := range p.Hits()[1:] { // the first is the probe's
			if token := hit.Header.Get("X-Amz-Security-Token"); token != "" {
				seen[token] = true
			} else {
				seen[bearer(hit)] = true
			}
		}
		if len(seen) < 2 {
			t.Errorf("%s saw only %v", p.Name(), seen)
		}
	}
}

func (w *world) testBadKeyFiles(t *testing.T) {
	w.filed.Play(fake.Func(func(x *fake.Exchange) {
		if bearer(x.Hit) == "dummy-key-2" {
			fake.OK.Play(x)
		} else {
			x.Send(http.StatusUnauthorized, "application/json", `{"error":{"code":"invalid_api_key","message":"Incorrect API key: `+bearer(x.Hit)+`"}}`)
		}
	}))
	harness.Check(t, os.Remove(string(w.key)))
	harness.Await(t, "word of the missing file", func() bool { return strings.Contains(w.Stdout(), "no such file") })
	wantFrom(t, "filed", ask(w.URL(), chat, "filed"))
	harness.WriteFile(t, string(w.key), nil)
	harness.Await(t, "word of the empty file", func() bool { return strings.Contains(w.Stdout(), "the file is empty") })
	wantFrom(t, "filed", ask(w.URL(), chat, "filed"))
	harness.WriteFile(t, string(w.key), []byte("dummy-ke"))
	harness.Await(t, "an attempt with half a key", func() bool {
		reply := ask(w.URL(), chat, "filed")
		wantFrom(t, "filed", reply)
		return reply.Header.Get(header.Attempts) != "1"
	})
}

func (w *world) testPresets(t *testing.T) {
	const project = "/v1/projects/acme/locations/us-east5"
	w.google.Play(checked(t, w.issuer.checkBearer, fake.When("anthropic_version", claude("from google", allEvents, ""), fake.OK)))
	for _, tc := range []struct {
		path, model         string
		by                  *fake.Provider
		wantPath, wantModel string
	}{
		{chat, "claude-signed", w.east, "/anthropic/v1/messages", "anthropic.claude-signed"},
		{messages, "amazon.nova", w.east, "/openai/v1/chat/completions", "amazon.nova"},
		{chat, "claude-vertex", w.google, project + "/publishers/anthropic/models/claude-vertex:rawPredict", ""},
		{messages, "gemini-3", w.google, project + "/endpoints/openapi/chat/completions", "google/gemini-3"},
		{"/v1beta/models/gemini-3:generateContent", "", w.google, project + "/publishers/google/models/gemini-3:generateContent", ""},
		{"/openai/deployments/gpt-entra/chat/completions?api-version=2024-10-21", "gpt-entra", w.entra, "/openai/v1/chat/completions", "gpt-entra"},
	} {
		wantFrom(t, tc.by.Name(), ask(w.URL(), tc.path, tc.model))
		if hit := lastHit(tc.by); hit.Path != tc.wantPath || hit.Query != "" || hit.JSON("model").Str != tc.wantModel {
			t.Errorf("%s for %s went to %s?%s as %s", tc.path, tc.model, hit.Path, hit.Query, hit.Body)
		}
	}
}

func (w *world) testIssuerDown(t *testing.T) {
	w.issuer.down.Store(true)
	harness.Await(t, "the fallback", func() bool {
		reply := ask(w.URL(), chat, "gpt-guarded")
		if reply.Status != http.StatusOK {
			t.Fatal(reply)
		}
		return strings.HasPrefix(reply.Header.Get(header.Target), "last")
	})
	// Each worker hears of a withdrawn token in its own time, and the token still works until then.
	harness.Await(t, "a 503 where there is no fallback, with its cause in the log", func() bool {
		return ask(w.URL(), chat, "gpt-entra").Status == http.StatusServiceUnavailable && strings.Contains(w.Stdout(), "the issuer answered 503")
	})
	wantFrom(t, "filed", ask(w.URL(), chat, "filed"))
	w.issuer.down.Store(false)
	harness.Await(t, "the primary's return", func() bool {
		return strings.HasPrefix(ask(w.URL(), chat, "gpt-guarded").Header.Get(header.Target), "entra")
	})
}

func TestInOnesOwnEnvoy(t *testing.T) {
	w := newWorld(t)
	render := func() ([]byte, error) {
		return harness.Command("", nil, harness.Built("outrigger"), "render", "envoy", "--module", harness.Built("outrigger.wasm"), "-c", w.file(t)).CombinedOutput()
	}
	if out, err := render(); err == nil || strings.Count(string(out), "only `outrigger run` fetches tokens") != 2 {
		t.Errorf("oauth and google are not both refused: %.500s", out)
	}
	providers, address := w.config["providers"].(harness.Map), harness.FreeAddr()
	providers["google"], providers["entra"], w.config["listen"] = providers["last"], providers["last"], address
	text, err := render()
	harness.Check(t, err)
	bootstrap := harness.Map{}
	harness.Check(t, yaml.Unmarshal(text, &bootstrap))
	credentials := aws.Credentials{AccessKeyID: "AKIDDUMMY", SecretAccessKey: "dummy-secret"}
	w.east.Play(checked(t, func(hit fake.Hit) error { return harness.CheckSignature(hit, credentials, "us-east-1") }, fake.OK))
	envoy, admin := harness.Envoy(t, 2, bootstrap, "PROVIDER_KEY=sk-gateway", "AWS_ACCESS_KEY_ID=AKIDDUMMY", "AWS_SECRET_ACCESS_KEY=dummy-secret")
	base := "http://" + address
	harness.Await(t, "the key files", func() bool { return harness.Get(base+"/healthz").Status == http.StatusOK })

	wantFrom(t, "east", ask(base, messages, "claude-signed"))
	wantFrom(t, "far", ask(base, chat, "far"))
	w.key.swap(t, "dummy-key-2\n")
	harness.Await(t, "the new key", func() bool {
		wantFrom(t, "filed", ask(base, chat, "filed"))
		return bearer(lastHit(w.filed)) == "dummy-key-2"
	})
	wantNoSecret(t, string(text)+envoy.Output()+harness.Get("http://"+admin+"/config_dump").Body)
}
