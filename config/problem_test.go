package config_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/config"
)

const (
	two    = "providers: {openai: {}, anthropic: {}}\n"
	secret = "Zq8xT3vLw9Kp2RmN7sYb4HcJ"
)

func provider(keys string) string { return "providers:\n  p: {url: 'https://h/x', " + keys + "}" }
func located(url string) string   { return "providers:\n  p: {url: '" + url + "'}" }
func targets(list string) string  { return two + "routes: [{targets: [" + list + "]}]" }

// refusals are files with one mistake each, and the line and words of its report.
var refusals = []struct {
	file string
	line int
	says string
}{
	{"", 1, "the file is empty"},
	{"# nothing yet\n---\n", 1, "the file is empty"},
	{"listen: 127.0.0.1:1", 1, "no providers are named"},
	{"- openai", 1, "must be a map"},
	{two + "---\n" + two, 2, "a second YAML document"},
	{two + "# caf\xe9", 2, "save the file as UTF-8"},
	{"p\x00r\x00o\x00", 1, "save the file as UTF-8"},
	{"providers:\n\topenai: {}", 2, "spaces, not tabs"},
	{two + "routes:\n  - model: *\n    targets: [openai]", 3, "in quotes"},
	{two + "routes:\n  - model: *-mini\n    targets: [openai]", 3, "in quotes"},
	{"```yaml\n" + two + "```", 1, "lines of backticks"},
	{"{\n// ours\n\"providers\": {\"openai\": {}}}", 2, "a comment starts with #"},
	{two + "retry: *quick", 2, "define the anchor"},
	{two + "retry: {base: 1s", 1, "not valid YAML"},
	{two + "quick: &quick {base: 1s}", 2, "starts with x-"},
	{two + "hold: complete\nhold: complete", 3, "hold: is given twice, first on line 2"},
	{two + "rotues: []", 2, `did you mean "routes"?`},
	{two + "retry: {max_retries: 3}", 2, `did you mean "max_attempts"?`},
	{two + "retry: {base:1s}", 2, "a space after the colon"},
	{two + "max_attempts: 3", 2, "it belongs under retry"},
	{two + "retry: 3", 2, "must be a map"},
	{two + "retry: {max_attempts: 21}", 2, "from 1 to 20"},
	{two + "retry: {max_attempts: }", 2, "has no value"},
	{two + "retry: {base: 5}", 2, "write 5s or 5ms"},
	{two + "retry: {base: soon}", 2, "not a duration"},
	{two + "timeouts: {idle: -1s}", 2, "from 1ms to 24h"},
	{two + "timeouts: {total: 25h}", 2, "from 1ms to 24h"},
	{two + "fallback_on: [bad_request]", 2, "bad_request may not cause a fallback"},
	{provider("speaks: [completions]"), 2, "the choices are chat, responses"},
	{provider("speaks: []"), 2, "is empty"},
	{provider("vendor: opnai"), 2, `did you mean "openai"`},
	{provider("drop: [stream]"), 2, "the client decides"},
	{provider("set: {model: m}"), 2, "the target names the model"},
	{provider("set: {seed: .inf}"), 2, "has no form in JSON"},
	{provider("set: {extra: {token: sk-" + secret + "}}"), 2, "looks like a key"},
	{two + "hedge: on", 2, "write auto, off, or a duration"},
	{two + "hedge: 20", 2, "has no unit"},
	{two + "fallback_on: [bad_request]", 2, "bad_request may not"},
	{two + "fallback_on: [rate_limit]", 2, `did you mean "rate_limited"?`},
	{two + "fallback_on:", 2, "write [] for no fallback"},
	{two + "hold: always", 2, "the choices are first_token, complete"},
	{two + "max_body: 129MiB", 2, "to 128MiB"},
	{two + "max_body: 32", 2, "with its unit"},
	{two + "max_body: 1,5MB", 2, "not a size"},
	{two + "max_buffered: 99999999999999999999GiB", 2, "to 64GiB"},
	{two + "max_body: 2MiB\nmax_buffered: 1MiB", 2, "more than max_buffered"},
	{two + "listen: 8080", 2, "write 127.0.0.1:8080"},
	{two + "listen: example.com:80", 2, "not an IP address"},
	{two + "admin: 127.0.0.1:0", 2, "from 1 to 65535"},
	{two + "listen: 0.0.0.0:8788", 2, "both use port 8788"},
	{"providers: {openai: {key_env: K}}\nlisten: :80", 2, "add client_keys_env"},
	{"providers: {openai: {key_env: K}}\nlisten: '[::]:80'", 2, "add client_keys_env"},
	{"client_keys_env: K\nproviders: {openai: {key_env: K}}", 2, "use two variables"},

	{"providers:\n  antropic: {}", 2, `did you mean "anthropic"?`},
	{"providers:\n  openai: {api: anthropic}", 2, "openai speaks the openai API"},
	{"providers:\n  cache: {url: 'http://h'}", 2, "is not cache or reply"},
	{"providers:\n  a/b: {url: 'http://h'}", 2, "a provider's name"},
	{"providers: [openai]", 1, "must be a map"},
	{located("h:8000/v1"), 2, "must start with https:// or http://"},
	{located("https://h:99999"), 2, "from 1 to 65535"},
	{located("https:///v1"), 2, "no valid host"},
	{located("https://300.1.1.1"), 2, "no valid host"},
	{located("https://${HOST}/v1"), 2, "not expanded"},
	{located("https://h/v1/chat/completions"), 2, "remove /chat/completions"},
	{located("https://api.anthropic.com/v1"), 2, "remove /v1"},
	{located("https://api.openai.com"), 2, "add /v1"},
	{located("http://localhost:8787/v1"), 2, "own listen address"},
	{provider("api: OpenAI"), 2, `did you mean "openai"?`},
	{provider("base_url: x"), 2, `did you mean "url"?`},
	{provider("rpm: 0"), 2, "from 1 to"},
	{provider("rpm: 1.5"), 2, "not a whole number"},
	{provider("tpm: '30,000'"), 2, "not a whole number"},
	{provider("tpm: 30.000"), 2, "not a whole number"},
	{provider("tpm: 1e30"), 2, "from 1 to"},
	{provider("tpm: NaN"), 2, "not a whole number"},
	{provider("burst: 5"), 2, "no effect without rpm"},
	{provider("key_env: '${MY_KEY}'"), 2, "name alone: MY_KEY"},
	{provider("auth_header: Host"), 2, "only Envoy and Outrigger"},
	{provider("headers: {X-Envoy-Max-Retries: 9}"), 2, "only Envoy and Outrigger"},
	{provider("headers: {x-outrigger-cluster: c}"), 2, "only Envoy and Outrigger"},
	{provider("headers: {':path': /}"), 2, "not a header's name"},
	{provider(`headers: {a: "b\r\nc: d"}`), 2, "a line break"},
	{provider("headers: {a: b, A: c}"), 2, "given twice"},
	{"providers:\n  p: {url: 'http://h', ca_file: ca.pem}", 2, "does not use TLS"},

	{provider("key_env: sk-" + secret), 2, "looks like a key"},
	{provider("key_env: gsk_" + secret), 2, "looks like a key"},
	{provider("key_env: " + secret), 2, "looks like a key"},
	{provider("api_key: " + secret), 2, "name that in key_env"},
	{provider("sk-" + secret), 2, "unknown key"},
	{provider("auth_header: Bearer " + secret), 2, "name that in key_env"},
	{provider("headers: {Authorization: " + secret + "}"), 2, "carries a key"},
	{provider("headers: {x-portal-token: " + secret + "}"), 2, "carries a key"},
	{provider("headers: {x-who: Bearer " + secret + "}"), 2, "carries a key"},
	{provider("auth_header: x-who, headers: {x-who: " + secret + "}"), 2, "carries a key"},
	{located("https://me:" + secret + "@h"), 2, "holds a user or a password"},
	{located("https://h/v1?key=" + secret), 2, "holds a key"},
	{two + "client_keys: " + secret, 2, "name that in client_keys_env"},
	{two + "redis: {url: 'redis://:" + secret + "@h'}", 2, "password_env"},
	{two + "redis: {url: 'redis://h', password: " + secret + "}", 2, "name that in password_env"},

	{two + "redis: {}", 2, "needs a url"},
	{two + "redis: {url: 'h:6379'}", 2, "must start with rediss:// or redis://"},
	{two + "redis: {url: 'redis://me@h'}", 2, "needs a password"},
	{two + "redis: {url: 'redis://h/one'}", 2, "number of a database"},

	{two + "routes: [{model: m}]", 2, "names no provider"},
	{two + "routes: [{targets: openai}]", 2, "must be a list"},
	{two + "routes: [{host: 'h:80', targets: [openai]}]", 2, "no scheme, port or path"},
	{two + "routes: [{model: “m”, targets: [openai]}]", 2, "curly quotes"},
	{two + "routes: [{timeouts: {connect: 1s}, targets: [openai]}]", 2, "top-level timeouts only"},
	{targets("opnai/gpt-5"), 2, `routes[0].targets[0]: no provider is named "opnai"; did you mean "openai"?`},
	{targets("groq"), 2, "add it under providers"},
	{targets("openai/"), 2, "must name one model"},
	{targets("openai/gpt-*-*"), 2, "not one model's name"},
	{targets("{provider: openai/a, model: b}"), 2, "must name one model"},
	{targets("{model: b}"), 2, "names no provider"},
	{targets("{provider: openai, weight: 2}"), 2, "outside a list of equals"},
	{targets("cache"), 2, "after at least one provider"},
	{targets("{reply: hi}, openai"), 2, "after at least one provider"},
	{targets("openai, cache, anthropic"), 2, "move cache and reply to the end"},
	{targets("openai, cache, cache"), 2, "given twice"},
	{targets("openai, {reply: a}, {reply: b}"), 2, "one reply at most"},
	{targets("openai, {reply: ''}"), 2, "must be a text"},
	{targets("openai, {reply: Sorry, try later}"), 2, "commas in quotes"},
	{targets("openai, reply"), 2, "write {reply: TEXT}"},
	{targets("[]"), 2, "empty list of equals"},
	{targets("[openai, cache]"), 2, "the cache stands alone"},
	{targets("[openai, openai]"), 2, "names openai twice"},
	{targets("[openai, anthropic]"), 2, "each need a key of their own"},
	{targets("&self [*self]"), 2, "must be a map"},
}

func problems(t *testing.T, err error) config.Problems {
	t.Helper()
	list, ok := errors.AsType[config.Problems](err)
	if !ok {
		t.Fatalf("got %v, want problems", err)
	}
	return list
}

func TestRefusals(t *testing.T) {
	for _, r := range refusals {
		t.Run(r.says, func(t *testing.T) {
			_, err := config.Parse("o.yaml", []byte(r.file))
			report := problems(t, err).Error()
			if !strings.HasPrefix(report, fmt.Sprintf("o.yaml:%d: ", r.line)) || !strings.Contains(report, r.says) || strings.Contains(report, "\n") {
				t.Errorf("%s\n got %s\nwant one problem, on line %d, that says %q", r.file, report, r.line, r.says)
			}
			if strings.Contains(report, secret) {
				t.Errorf("the report shows the key: %s", report)
			}
		})
	}
}

func TestAllProblemsComeAtOnceInOrder(t *testing.T) {
	_, err := config.Parse("o.yaml", []byte(`routes:
  - targets: [opnai]
providers:
  openai: {rpm: many, tmp: 5}
hold: never`))
	var places []string
	for _, p := range problems(t, err) {
		places = append(places, fmt.Sprint(p.Line, " ", p.Key))
	}
	expect(t, "places", places, []string{"2 routes[0].targets[0]", "4 providers.openai.tmp", "4 providers.openai.rpm", "5 hold"})
}

func TestAliasesCannotMultiplyWithoutBound(t *testing.T) {
	repeat := func(alias string, n int) string { return "[" + strings.Repeat(alias+",", n) + "]\n" }
	var equals []string
	for i := range 60 {
		equals = append(equals, fmt.Sprint("openai/m", i))
	}
	_, err := config.Parse("o.yaml", []byte(two+"x-a: &a ["+strings.Join(equals, ",")+"]\nx-b: &b "+repeat("*a", 30)+
		"x-c: &c {targets: *b}\nroutes: "+repeat("*c", 1000)))
	if list := problems(t, err); len(list) != 1 || !strings.Contains(list[0].Message, "once its aliases are expanded") {
		t.Errorf("got %.300v", err)
	}
}

func TestWhatOnlyResemblesAKeyIsAccepted(t *testing.T) {
	p := parse(t, provider("key_env: AZURE_OPENAI_EASTUS2_API_KEY_2, headers: {openai-organization: org-"+secret+", x-routing-key: task-force}")).Plan.Providers[0]
	expect(t, "headers", len(p.Headers), 2)
}
