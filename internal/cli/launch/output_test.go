package launch

import (
	"fmt"
	"slices"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/core/journal"
)

func TestOutputIsSortedHoweverItIsSplit(t *testing.T) {
	const log = "warning: early\n\nwarning: wasm log outrigger: " + journal.Start + `"breaker_opened","target":"a"}` + "\n" +
		"error: " + journal.Start + " cut\nunfinished"
	for size := 1; size <= len(log); size++ {
		var got []string
		o := &output{Options: Options{
			Journal: func(line journal.Line) { got = append(got, fmt.Sprint(line.Event, " ", line.Target)) },
			Log:     func(text string) { got = append(got, text) },
		}}
		writer := &lineWriter{each: o.take}
		for piece := range slices.Chunk([]byte(log), size) {
			if n, err := writer.Write(piece); n != len(piece) || err != nil {
				t.Fatalf("wrote %d of %d: %v", n, len(piece), err)
			}
		}
		o.started()
		if want := []string{"breaker_opened a", "warning: early", "error: " + journal.Start + " cut"}; !slices.Equal(got, want) {
			t.Fatalf("in pieces of %d: got %q, want %q", size, got, want)
		}
	}
}
