// Package harm checks that Outrigger is never worse than no gateway: `make harm`.
//
// Each scenario is played twice in real time, by the official SDKs at their defaults: once straight at its primary
// provider, and once through real Envoy with default settings. All run at once.
package harm
