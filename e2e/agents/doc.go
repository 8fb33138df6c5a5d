// Package agents runs real agents and frameworks against strict fake providers behind Outrigger: `make test-agents`.
//
// The agents are other people's programs. They run only in a network namespace that has nothing but loopback, with
// an empty home, dummy keys and none of the caller's environment. To add one, pin it in testdata/package.json or
// testdata/requirements.txt, and add a row to agents.
package agents
