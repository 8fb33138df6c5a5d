package child_test

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/internal/cli/child"
)

const gateway = "http://127.0.0.1:9"

type environment map[string]string

func (e environment) get(name string) string { return e[name] }

func point(t *testing.T, file, command string, env environment) (string, []string) {
	t.Helper()
	c, err := config.Parse("test", []byte(file))
	if err != nil {
		t.Fatal(err)
	}
	pointed, variables := child.Command(strings.Fields(command)).Point(&c.Plan, gateway, env.get)
	return strings.Join(pointed, " "), variables
}

func TestOnlyTheAPIsThatCanBeServedArePointed(t *testing.T) {
	anthropic := []string{"ANTHROPIC_BASE_URL=" + gateway, "ANTHROPIC_API_URL=" + gateway}
	if command, env := point(t, "providers: {anthropic: {}}", "codex", nil); command != "codex" || !slices.Equal(env, anthropic) {
		t.Errorf("with one provider: %s, %q", command, env)
	}
	all := slices.Concat([]string{"OPENAI_BASE_URL=" + gateway + "/v1", "OPENAI_API_BASE=" + gateway + "/v1"}, anthropic, []string{"GOOGLE_GEMINI_BASE_URL=" + gateway})
	if _, env := point(t, "providers: {anthropic: {}}\nroutes: [{targets: [anthropic/m]}]", "app", nil); !slices.Equal(env, all) {
		t.Errorf("with a route: %q", env)
	}
}

func TestCodexIsToldBesideTheUsersLastSetting(t *testing.T) {
	for command, want := range map[string]string{
		"codex":                               "codex OURS",
		"/opt/bin/codex exec task":            "/opt/bin/codex OURS exec task",
		"codex -c a=1 exec task":              "codex OURS -c a=1 exec task",
		"codex -c a=1 exec --config b=2 task": "codex -c a=1 exec OURS --config b=2 task",
		"codex exec resume --config=b=2":      "codex exec resume OURS --config=b=2",
		"codex exec -cb=2 -- -c":              "codex exec OURS -cb=2 -- -c",
		"python -c codex":                     "python -c codex",
	} {
		want = strings.Replace(want, "OURS", `-c openai_base_url="`+gateway+`/v1"`, 1)
		if got, _ := point(t, "providers: {openai: {}}", command, nil); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTheGatewayIsNotCalledThroughAProxy(t *testing.T) {
	for want, env := range map[string]environment{
		"no_proxy=127.0.0.1 NO_PROXY=127.0.0.1":             {"HTTP_PROXY": "p"},
		"no_proxy=.corp,127.0.0.1 NO_PROXY=.corp,127.0.0.1": {"all_proxy": "p", "NO_PROXY": ".corp"},
		"": {"https_proxy": "p", "no_proxy": "*"},
	} {
		if _, variables := point(t, "providers: {anthropic: {}}", "app", env); strings.Join(variables[2:], " ") != want {
			t.Errorf("%v: got %q, want %s", env, variables[2:], want)
		}
	}
}

func TestWithNoFileCallsGoWhereTheyWouldHaveGone(t *testing.T) {
	for command, want := range map[string]string{"claude": "openai", "gemini": "gemini"} {
		if c, err := (child.Command{command}).DefaultConfig(environment{}.get); err != nil || c.Plan.Providers[0].Name != want {
			t.Errorf("%s: %v, %v", command, c, err)
		}
	}
	_, err := child.Command{"claude"}.DefaultConfig(environment{"ANTHROPIC_BASE_URL": "https://llm.corp"}.get)
	if err == nil || !strings.Contains(err.Error(), "ANTHROPIC_BASE_URL is set") {
		t.Errorf("with another server in the environment: %v", err)
	}
}

func TestStatusesAreAShells(t *testing.T) {
	for name, want := range map[string]int{"sh": 0, "no-such-program": 127, "./no-such-file": 127, "./run.go": 126} {
		if status, err := (child.Command{name}).Find(); status != want || (err == nil) != (want == 0) {
			t.Errorf("%s: %d, %v", name, status, err)
		}
	}
	if status, err := (child.Command{"sh", "-c", "exit $WANTED"}).Run([]string{"WANTED=7"}, nil); status != 7 || err != nil {
		t.Errorf("got %d, %v", status, err)
	}
	signals := make(chan os.Signal, 2)
	signals <- syscall.SIGINT
	signals <- syscall.SIGTERM
	if status, err := (child.Command{"sleep", "60"}).Run(nil, signals); status != 128+int(syscall.SIGTERM) || err != nil {
		t.Errorf("after SIGINT, which is not passed on, and SIGTERM: %d, %v", status, err)
	}
}
