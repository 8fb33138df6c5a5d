package plan

import (
	"hash/fnv"
	"strconv"
	"strings"
)

// Secret names a key, a password or a token, and never holds one. It is the name of an environment variable, or else
// KIND:WHICH, as in file:/run/secrets/key. The module fetches those from SecretsCluster, so they can change.
type Secret string

// SecretsCluster answers a request whose host is a Secret's Authority with that secret's value, or with Withdrawn.
const SecretsCluster = "outrigger_secrets"

// Withdrawn stands for the value of a secret that cannot be had.
const Withdrawn = "\x00"

// Fetched reports whether the secret comes from SecretsCluster.
func (s Secret) Fetched() bool { return strings.Contains(string(s), ":") }

// Issued reports whether the secret's values are short-lived tokens of one account, and not keys.
func (s Secret) Issued() bool { return s.Fetched() && !strings.HasPrefix(string(s), "file:") }

// Authority returns the secret's name in the form of a host.
func (s Secret) Authority() string {
	digest := fnv.New64a()
	digest.Write([]byte(s))
	return strconv.FormatUint(digest.Sum64(), 36) + ".secret"
}

// ProxyLogin is who Outrigger is to its egress proxy. The zero value is nobody.
type ProxyLogin struct {
	User     string
	Password Secret
}
