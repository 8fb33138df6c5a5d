package config

import (
	"context"
	"os"
	"time"
)

const watchInterval = 150 * time.Millisecond

// Watch signals whenever the file at path has changed and then held still, until the context ends. It looks at
// the content, and so sees every way of saving: in place, by renaming, and by swapping a link at any depth.
func Watch(ctx context.Context, path string) <-chan struct{} {
	changes := make(chan struct{}, 1)
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return changes // a pipe can be read only once
	}
	read := func() string {
		data, _ := os.ReadFile(path) // whoever loads the file reports why it cannot be read
		return string(data)
	}
	signalled := read()
	go func() {
		for seen, ticks := signalled, time.Tick(watchInterval); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
			before := seen
			if seen = read(); seen != before || seen == signalled {
				continue
			}
			signalled = seen
			select {
			case changes <- struct{}{}:
			default: // one is pending
			}
		}
	}()
	return changes
}
