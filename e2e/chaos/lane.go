package chaos

import "github.com/outrigger-dev/outrigger/internal/testkit/harness"

// lane is a kind of route: the APIs that the client and its two providers speak.
type lane struct{ client, primary, backup *harness.API }

// Gemini's API is never a translated target.
var lanes = []lane{
	{harness.Chat, harness.Chat, harness.Chat},
	{harness.Chat, harness.Chat, harness.Messages},
	{harness.Chat, harness.Messages, harness.Chat},
	{harness.Chat, harness.Responses, harness.Messages},
	{harness.Messages, harness.Messages, harness.Messages},
	{harness.Messages, harness.Messages, harness.Chat},
	{harness.Messages, harness.Chat, harness.Responses},
	{harness.Responses, harness.Responses, harness.Responses},
	{harness.Responses, harness.Messages, harness.Chat},
	{harness.Gemini, harness.Gemini, harness.Gemini},
	{harness.Gemini, harness.Gemini, harness.Responses},
	{harness.Gemini, harness.Chat, harness.Messages},
}

// vendors says how a provider of each API is configured, and where it looks for a key.
var vendors = map[*harness.API]struct{ api, path, speaks, keyHeader, keyPrefix string }{
	harness.Chat:      {"openai", "/v1", "chat", "Authorization", "Bearer "},
	harness.Responses: {"openai", "/v1", "responses", "Authorization", "Bearer "},
	harness.Messages:  {api: "anthropic", keyHeader: "X-Api-Key"},
	harness.Gemini:    {api: "gemini", keyHeader: "X-Goog-Api-Key"},
}

func (l lane) String() string { return l.client.Name + "-" + l.primary.Name + "-" + l.backup.Name }

// provider returns the name in the configuration of the lane's primary or backup.
func (l lane) provider(which string) string { return which + "-" + l.String() }

// api returns what one of the providers speaks.
func (l lane) api(provider string) *harness.API {
	if provider == backup {
		return l.backup
	}
	return l.primary
}

// takesClientKey reports whether the primary does, so that a call can bring a key of its own to be paused.
func (l lane) takesClientKey() bool { return l.primary == l.client }

// policy tells a lane's routes apart. It ends the name of the route's model.
type policy string

const (
	usual policy = ""
	// Only calls that will stall get short timeouts, so that a timeout cannot rescue any other.
	shortTimeouts policy = "-timeouts"
	quickRaces    policy = "-races"
	// Only one caller's requests fail here, and the breaker is as by default. It must divert nobody else.
	defaultBreaker policy = "-breaker"
	// The primary has a low limit here, for which calls queue.
	scarce policy = "-scarce"
)

func (l lane) model(p policy) string { return l.String() + string(p) }
