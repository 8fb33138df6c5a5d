// Package pacing measures learned limits on real Envoy: `make bench-limits`.
//
// A fake provider that enforces real buckets is offered twice its limit by the official OpenAI SDK, once through a
// gateway with no limit configured and once directly, with the SDK's own retries.
package pacing
