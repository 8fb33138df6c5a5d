package access

import (
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/header"
)

func guard(access plan.Access, keys string) *Guard {
	return NewGuard(&plan.Plan{
		Access:    access,
		Providers: []plan.Provider{{Host: "llm.example:8443"}},
		Routes:    []plan.Route{{Host: "*.team.example"}, {Host: "*"}, {}},
	}, func(name plan.Secret) string { return map[plan.Secret]string{"KEYS": keys}[name] })
}

func status(g *Guard, h header.List, keys ...string) int {
	if _, problem := g.Admit(start, h, keys); problem != nil {
		return problem.Status
	}
	return 200
}

func TestClientKeys(t *testing.T) {
	for _, tc := range []struct {
		own       string
		presented []string
		want      int
	}{
		{"one, two\nthree", []string{"one"}, 200},
		{"one, two\nthree", []string{"a provider's", "three"}, 200},
		{"one, two", nil, 401},
		{"one,,two", []string{""}, 401},
		{"one,two", []string{"on", "ones", "ONE", "one,two"}, 401},
		{"", []string{""}, 401},
		{" , ", []string{"any"}, 401},
	} {
		if got := status(guard(plan.Access{ClientKeys: "KEYS"}, tc.own), nil, tc.presented...); got != tc.want {
			t.Errorf("%+v: %d", tc, got)
		}
	}
}

func TestARefusalDoesNotRepeatTheKey(t *testing.T) {
	_, problem := guard(plan.Access{ClientKeys: "KEYS"}, "sk-own").Admit(start, nil, []string{"sk-wrong"})
	if strings.Contains(problem.Message, "sk-") {
		t.Error(problem.Message)
	}
}

func TestLocalOnlyRefusesHostsThatAreNotNamed(t *testing.T) {
	for host, want := range map[string]int{
		"localhost": 200, "LocalHost:8787": 200, "127.0.0.1:8787": 200, "127.9.9.9": 200, "[::1]": 200, "[::1]:8787": 200,
		"llm.example": 200, "a.team.example:80": 200,
		"": 403, "page.example": 403, "localhost.page.example": 403, "127.0.0.1.page.example": 403, "llm.example.page.example": 403,
		"team.example": 403, "[::2]": 403,
	} {
		if got := status(guard(plan.Access{LocalOnly: true}, ""), header.List{{":authority", host}}); got != want {
			t.Errorf("Host %q: %d, want %d", host, got, want)
		}
	}
}

func TestLocalOnlyRefusesForeignPages(t *testing.T) {
	for field, want := range map[[2]string]int{
		{"origin", "http://localhost:3000"}: 200, {"origin", "https://[::1]"}: 200, {"sec-fetch-site", "none"}: 200,
		{"origin", "https://page.example"}: 403, {"origin", "null"}: 403, {"origin", "http://localhost.page.example"}: 403,
		{"origin", "https://llm.example"}: 403, {"sec-fetch-site", "cross-site"}: 403,
	} {
		h := header.List{{":authority", "localhost"}, field}
		if got := status(guard(plan.Access{LocalOnly: true}, ""), h); got != want {
			t.Errorf("%q: %d, want %d", field, got, want)
		}
		if got := status(guard(plan.Access{}, ""), h); got != 200 {
			t.Errorf("%q with no rules: %d", field, got)
		}
	}
}

// No name that a web page can register, which ends in a letter, counts as loopback.
func FuzzLoopback(f *testing.F) {
	for _, seed := range []string{"127.0.0.1", "localhost", "[::1]", "127.0.0.1:80", ""} {
		f.Add(seed)
	}
	g := guard(plan.Access{LocalOnly: true}, "")
	f.Fuzz(func(t *testing.T, label string) {
		status(g, header.List{{":authority", label}, {"origin", label}})
		name := strings.ReplaceAll(label, ":", "") + ".test"
		if status(g, header.List{{":authority", name}}) != 403 || status(g, header.List{{":authority", "localhost"}, {"origin", "http://" + name}}) != 403 {
			t.Fatalf("%q got in", name)
		}
	})
}
