package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// privateCA returns an authority, and the provider key that trusts it.
func privateCA(t *testing.T) (authority *fake.Authority, trust string) {
	t.Helper()
	authority = harness.Must(fake.NewAuthority())
	file := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(file, authority.PEM(), 0o600); err != nil {
		t.Fatal(err)
	}
	return authority, `ca_file: "` + file + `"`
}

const byName = `url: "https://localhost:$port/v1"`

func TestTLSToAVerifiedProvider(t *testing.T) {
	ca, trust := privateCA(t)
	tests := table{t: t}
	tests.add("by_name", setup{a: fake.OK, aTLS: harness.Must(ca.Issue("localhost")), aWith: byName + ", " + trust}, func(t *testing.T, s *scene) {
		s.call(streamed).from(s.a)
		equal(t, "the server name", s.hit(s.a, 0).ServerName, "localhost")
	})
	tests.add("by_address", setup{a: fake.OK, aTLS: harness.Must(ca.Issue("127.0.0.1")), aWith: trust}, func(_ *testing.T, s *scene) {
		s.call(ask{}).from(s.a)
	})
	flaky := fake.Sequence(fake.Reset, fake.Answer{Fault: fake.Cut}, down, fake.OK)
	tests.add("with_retries", setup{a: flaky, aTLS: harness.Must(ca.Issue("127.0.0.1")), aWith: trust}, func(_ *testing.T, s *scene) {
		s.call(streamed).from(s.a)
		s.wantHits(4)
	})
	tests.run()
}

func TestNothingIsSentToAProviderThatFailsVerification(t *testing.T) {
	ca, trust := privateCA(t)
	stranger := harness.Must(fake.NewAuthority())
	tests := table{t: t}
	for name, with := range map[string]setup{
		"wrong_name":          {aTLS: harness.Must(ca.Issue("another.test")), aWith: byName + ", " + trust},
		"wrong_address":       {aTLS: harness.Must(ca.Issue("another.test")), aWith: trust},
		"another_ca":          {aTLS: harness.Must(stranger.Issue("localhost")), aWith: byName + ", " + trust},
		"not_in_system_roots": {aTLS: harness.Must(ca.Issue("localhost")), aWith: byName},
	} {
		with.a, with.b = fake.OK, fake.OK
		tests.add(name, with, func(t *testing.T, s *scene) {
			s.call(ask{}).from(s.b)
			s.wantHits(0, 1)
			equal(t, "the class", s.logged(1, journal.AttemptFailed)[0].Class, "connection")
		})
	}
	tests.run()
}
