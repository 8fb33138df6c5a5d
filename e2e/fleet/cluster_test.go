package fleet

import (
	"crypto/x509"
	"encoding/pem"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// The URL names a node that never has the fleet's slot. The slot starts on a second node and migrates to a third.
func TestAFleetFollowsItsSlotThroughARedisCluster(t *testing.T) {
	t.Parallel()
	nodes := startCluster(t, func() []string { return nil })
	seed, from, to := nodes[0], nodes[1], nodes[2]
	limited, backup := harness.Provider(t, "limited", nil), harness.Provider(t, "backup", nil)
	throttled := harness.Provider(t, "throttled", nil)
	throttled.Play(fake.Throttle(fake.Seconds, time.Hour))
	envoys := startEnvoys(t, 2, harness.Map{
		"redis":     harness.Map{"url": seed.URL(), "password_env": "REDIS_PASSWORD"},
		"providers": harness.Map{"limited": entry(limited, harness.Map{"rpm": 6000}), "throttled": entry(throttled, nil), "backup": entry(backup, nil)},
		"routes": []harness.Map{
			{"model": "limited", "targets": []string{"limited"}},
			{"model": "throttled", "targets": []string{"throttled/m", "backup"}},
		},
	})
	wantRedis := func(up float64) {
		t.Helper()
		for _, e := range envoys {
			e.awaitRedis(t, up)
			e.wantAnswer(t, "limited", limited)
		}
	}
	wantRedis(1)

	slot, target := from.do(t, "CLUSTER", "KEYSLOT", "{v1}"), to.do(t, "CLUSTER", "MYID")
	to.do(t, "CLUSTER", "SETSLOT", slot, "IMPORTING", from.do(t, "CLUSTER", "MYID"))
	from.do(t, "CLUSTER", "SETSLOT", slot, "MIGRATING", target)
	keys := strings.Fields(from.do(t, "CLUSTER", "GETKEYSINSLOT", slot, "100"))
	from.do(t, append([]string{"MIGRATE", "127.0.0.1", port(to.Addr), "", "0", "10000", "AUTH", password, "KEYS"}, keys...)...)
	wantRedis(0) // the old node says ASK, and the Envoys keep their shares
	for _, n := range []node{to, from, seed} {
		n.do(t, "CLUSTER", "SETSLOT", slot, "NODE", target)
	}
	wantRedis(1)

	envoys[0].wantAnswer(t, "throttled", backup)
	envoys[1].awaitMetric(t, metrics.Pause, func(v float64) bool { return v > 0 }, "target=throttled/m")
}

func TestARedisClusterRedirectsOverTLS(t *testing.T) {
	t.Parallel()
	tlsArgs, caFile := redisCertificate(t)
	var securePorts []string
	startCluster(t, func() []string {
		secure := port(harness.FreeAddr())
		securePorts = append(securePorts, secure)
		// The nodes talk to each other in plain text, and send clients to a name and a TLS port.
		return append([]string{
			"--tls-port", secure, "--cluster-announce-port", secure,
			"--cluster-announce-hostname", "localhost", "--cluster-preferred-endpoint-type", "hostname",
		}, tlsArgs...)
	})
	provider := harness.Provider(t, "a", nil)
	e := startEnvoys(t, 1, harness.Map{
		"redis":     harness.Map{"url": "rediss://localhost:" + securePorts[0], "ca_file": caFile, "password_env": "REDIS_PASSWORD"},
		"providers": harness.Map{"a": entry(provider, harness.Map{"rpm": 6000})},
	})[0]
	e.awaitRedis(t, 1)
	e.wantAnswer(t, "m", provider)
}

// node is one server of a Redis Cluster.
type node struct{ *harness.Redis }

// do runs a command, and returns its reply.
func (n node) do(t *testing.T, command ...string) string {
	t.Helper()
	args := []string{"-e", "-h", "127.0.0.1", "-p", port(n.Addr), "--no-auth-warning", "-a", password}
	output, err := exec.CommandContext(t.Context(), "redis-cli", append(args, command...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %s: %v", command, output, err)
	}
	return strings.TrimSpace(string(output))
}

// startCluster returns three nodes, each with its own further arguments. The second has all slots but two.
func startCluster(t *testing.T, args func() []string) (nodes [3]node) {
	t.Helper()
	for i, slots := range [][]string{{"0", "0"}, {"1", "16382"}, {"16383", "16383"}} {
		bus := port(harness.FreeAddr())
		nodes[i] = node{harness.StartRedis(t, slices.Concat(args(), []string{
			"--requirepass", password, "--cluster-enabled", "yes", "--cluster-port", bus,
			"--cluster-config-file", filepath.Join(t.TempDir(), "nodes.conf"),
		})...)}
		nodes[i].do(t, "CLUSTER", "ADDSLOTSRANGE", slots[0], slots[1])
		for _, earlier := range nodes[:i] {
			earlier.do(t, "CLUSTER", "MEET", "127.0.0.1", port(nodes[i].Addr), bus)
		}
	}
	for _, n := range nodes {
		harness.Await(t, "the cluster to form", func() bool { return strings.Contains(n.do(t, "CLUSTER", "INFO"), "cluster_state:ok") })
	}
	return nodes
}

// redisCertificate returns the arguments that give a Redis a certificate for localhost, and the file of its authority.
func redisCertificate(t *testing.T) (args []string, caFile string) {
	t.Helper()
	write := func(content []byte) string {
		return harness.WriteFile(t, filepath.Join(t.TempDir(), "file.pem"), content)
	}
	authority := harness.Must(fake.NewAuthority())
	certificate := harness.Must(authority.Issue("localhost"))
	key := harness.Must(x509.MarshalPKCS8PrivateKey(certificate.PrivateKey))
	return []string{
		"--tls-auth-clients", "no",
		"--tls-cert-file", write(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]})),
		"--tls-key-file", write(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
	}, write(authority.PEM())
}

func port(addr string) string {
	_, port, _ := net.SplitHostPort(addr)
	return port
}
