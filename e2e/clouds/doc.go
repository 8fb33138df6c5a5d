// Package clouds tests the clouds' credentials, paths and frames on real Envoy, against mocks. It follows real
// credential chains, so it runs in a network namespace that has nothing but loopback, and only on Linux.
package clouds
