// Package teams tests named clients, their bills and their traces on real Envoy, and measures how they share a limit.
package teams
