// Package agents runs real coding agents against fake providers behind Outrigger: `make test-agents`.
//
// The agents are other people's programs. They run only in a network namespace that has nothing but loopback, with
// an empty home, dummy keys and none of the caller's environment. To add one, pin it in the Makefile's AGENTS and add
// a row to agents.
package agents
