// Package soak checks that Outrigger's memory stays flat for a long time, that its cost is linear up to each
// stated limit, and that it refuses quickly and clearly beyond. Its tests stand behind a tag: run `make soak`.
package soak
