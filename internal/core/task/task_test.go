package task

import (
	"strings"
	"testing"
)

func always() bool { return true }

func TestATaskStopsOnlyOnceItsSliceHasExpired(t *testing.T) {
	steps := 0
	task := New(func() {
		for range 10 {
			steps++
			Checkpoint(checkEvery)
		}
	})
	if done := task.Run(func() bool { return steps == 3 }); done || steps != 3 || Running() {
		t.Fatalf("after one slice: done %t, %d steps, running %t", done, steps, Running())
	}
	if done := task.Run(func() bool { return false }); !done || steps != 10 {
		t.Fatalf("after two: done %t, %d steps", done, steps)
	}
}

func TestLittleWorkNeverAsksTheClock(t *testing.T) {
	if !New(func() { Checkpoint(checkEvery - 1) }).Run(nil) {
		t.Error("it was suspended")
	}
}

func TestCancelUnwindsTheWork(t *testing.T) {
	unwound := false
	task := New(func() {
		defer func() { unwound = true }()
		Checkpoint(checkEvery)
		t.Error("the work went on")
	})
	task.Run(always)
	if task.Cancel(); !unwound {
		t.Error("the work is still suspended")
	}
	New(func() { t.Error("the work began") }).Cancel()
}

func TestAPanicReachesTheCaller(t *testing.T) {
	task := New(func() { panic("broken") })
	defer func() {
		if reason := recover(); reason != "broken" || Running() {
			t.Errorf("recovered %v, running %t", reason, Running())
		}
		task.Cancel()
	}()
	task.Run(always)
}

func TestChunksAreTheWhole(t *testing.T) {
	text, slices := strings.Repeat("abc", 3*checkEvery), 1
	var joined strings.Builder
	task := New(func() {
		for chunk := range Chunks(text) {
			joined.WriteString(chunk)
		}
	})
	for !task.Run(always) {
		slices++
	}
	if joined.String() != text || slices < 5 {
		t.Errorf("%d of %d bytes in %d slices", joined.Len(), len(text), slices)
	}
}
