// Package e2e tests the built module in real Envoy, called by the official SDKs. Run `make build` first.
//
// Envoy is slow to start, so tests share one. Each test describes its own fake providers and its own route in a
// setup. When all have done so, one gateway starts with every route, and the tests run side by side.
//
// The machine may be busy: tests assert counts, order and lower bounds of time. Where a call must not wait, the
// wait that it would have made is far longer than the whole test.
package e2e
