package config_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/outrigger-dev/outrigger/config"
)

func TestWatchSeesEveryWayOfSaving(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		in := func(name string) string { return filepath.Join(dir, name) }
		// The layout of a Kubernetes ConfigMap: the file is a link through a linked folder.
		if err := errors.Join(os.Mkdir(in("v1"), 0o700), os.Mkdir(in("v2"), 0o700), os.Symlink("v1", in("data")),
			os.Symlink("v2", in("next")), os.Symlink("data/o.yaml", in("o.yaml"))); err != nil {
			t.Fatal(err)
		}
		write(t, in("v1/o.yaml"), "one")
		write(t, in("v2/o.yaml"), "two")
		write(t, in("draft"), "four")
		changes := config.Watch(t.Context(), in("o.yaml"))

		for _, step := range []struct {
			name    string
			save    func() error
			signals bool
		}{
			{"nothing", func() error { return nil }, false},
			{"a swapped link", func() error { return os.Rename(in("next"), in("data")) }, true},
			{"the same content", func() error { return os.WriteFile(in("o.yaml"), []byte("two"), 0o600) }, false},
			{"in place", func() error { return os.WriteFile(in("o.yaml"), []byte("six"), 0o600) }, true},
			{"a rename", func() error { return os.Rename(in("draft"), in("o.yaml")) }, true},
			{"a deletion", func() error { return os.Remove(in("o.yaml")) }, true},
			{"its return", func() error { return os.WriteFile(in("o.yaml"), []byte("ten"), 0o600) }, true},
		} {
			if err := step.save(); err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Second)
			signalled := false
			select {
			case <-changes:
				signalled = true
			default:
			}
			expect(t, step.name, signalled, step.signals)
		}
	})
}
