// Package istio tests the rendered resources on a real API server and istiod, whose agents drive stock Envoys.
// There are no nodes and no pods: every proxy is a process in one network namespace, which has no way out.
// The tests stand behind the build tag istio; `make test-istio` gets the programs and runs them.
package istio
