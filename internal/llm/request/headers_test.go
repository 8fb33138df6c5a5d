package request

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/llm/vendors"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
)

func TestCredentialsAreFoundInEveryPlace(t *testing.T) {
	c := ReadCredentials(header.List{
		{"authorization", "bearer  a"}, {"x-api-key", "b"}, {"api-key", "c"}, {"x-goog-api-key", "d"}, {"x-own", "e"},
		{"x-other", "no"}, {"openai-organization", "org"}, {"openai-project", "project"},
	}, "/v1?monkey=no&key=f", []string{"x-own"})
	if !slices.Equal(c.Keys, []string{"a", "b", "c", "d", "e", "f"}) || c.Account != "org\nproject\n" {
		t.Errorf("%+v", c)
	}
}

func TestWhichHeadersCarryCredentials(t *testing.T) {
	const key = "sk-0123456789"
	c := ReadCredentials(header.List{{"authorization", "Bearer " + key}, {"x-api-key", "json"}}, "/", []string{"x-own"})
	for field, want := range map[[2]string]bool{
		{"authorization", ""}: true, {"x-own", ""}: true, {"cookie", ""}: true, {"proxy-authorization", ""}: true,
		{"x-amz-security-token", ""}: true, {"anthropic-workspace-id", ""}: true, {"x-copy", "token=" + key}: true,
		{"content-type", "application/json"}: false, {":path", "/?key=" + key}: false, {"", ""}: false,
	} {
		if c.Carries(field[0], field[1]) != want {
			t.Errorf("%q: want %v", field, want)
		}
	}
}

func TestAuthorize(t *testing.T) {
	for _, tc := range []struct {
		api        plan.API
		authHeader string
		want       [2]string
	}{
		{plan.OpenAI, "", [2]string{"authorization", "Bearer k"}},
		{plan.Anthropic, "", [2]string{"x-api-key", "k"}},
		{plan.Gemini, "", [2]string{"x-goog-api-key", "k"}},
		{plan.OpenAI, "api-key", [2]string{"api-key", "k"}},
		{plan.Anthropic, "authorization", [2]string{"authorization", "Bearer k"}},
	} {
		own, client := [2]string{"x-team", "ours"}, [2]string{tc.want[0], "the client's"}
		p := &plan.Provider{AuthHeader: tc.authHeader, Headers: [][2]string{own}}
		vendors.Known.Resolve(p, plan.Base{API: tc.api})
		for key, want := range map[string]header.List{"k": {own, tc.want}, "": {client, own}} {
			h := header.List{client, {"x-team", "theirs"}}
			if Authorize(&h, p, tc.api, key); !slices.Equal(h, want) {
				t.Errorf("%+v with key %q: %q", tc, key, h)
			}
		}
	}
}

func TestClientOptions(t *testing.T) {
	for _, tc := range []struct {
		header.List
		want ClientOptions
	}{
		{nil, ClientOptions{}},
		{header.List{{header.Priority, "LOW"}, {header.Hold, "Complete"}}, ClientOptions{Priority: limiter.Low, HoldComplete: true}},
		{header.List{{header.Priority, "high"}, {header.Hold, "first_token"}}, ClientOptions{}},
		{header.List{{header.Timeout, "1500ms"}}, ClientOptions{Timeout: 1500 * time.Millisecond}},
		{header.List{{header.Timeout, "2.5"}, {"x-stainless-timeout", "600"}}, ClientOptions{Timeout: 2500 * time.Millisecond, SDKTimeout: 10 * time.Minute}},
		{header.List{{"x-stainless-timeout", "60"}, {"x-stainless-read-timeout", "5.0"}}, ClientOptions{SDKTimeout: 5 * time.Second}},
		{header.List{{"x-stainless-timeout", "NOT_GIVEN"}, {"x-server-timeout", "7"}}, ClientOptions{SDKTimeout: 7 * time.Second}},
		{header.List{{header.Timeout, "1e300"}}, ClientOptions{Timeout: 100 * 365 * 24 * time.Hour}},
	} {
		if got, err := ReadClientOptions(tc.List); err != nil || got != tc.want {
			t.Errorf("%q: %+v, %v", tc.List, got, err)
		}
	}
}

func TestAnUnreadableTimeoutIsRefused(t *testing.T) {
	for _, value := range []string{"", "soon", "0", "0s", "-1", "-1s", "NaN", "5 s"} {
		if _, err := ReadClientOptions(header.List{{header.Timeout, value}}); !errors.Is(err, ErrTimeout) {
			t.Errorf("%q: %v", value, err)
		}
	}
}
