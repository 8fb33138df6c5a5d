package frames_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/llm/frames"
	"github.com/outrigger-dev/outrigger/internal/llm/sse"
)

const events = "event: message_start\ndata: {\"type\":\"message_start\"}\n\n" +
	"event: error\ndata: {\"type\":\"error\",\"error\":{\"type\":\"throttlingException\",\"message\":\"Slow down.\"}}\n\n"

func read(written []byte, size int) string {
	var (
		r   frames.Reader
		got []byte
	)
	for piece := range slices.Chunk(written, size) {
		got = append(got, r.Read(piece, false)...)
	}
	return string(append(got, r.Read(nil, true)...))
}

func TestEventsSurviveFramesHoweverTheyAreSplit(t *testing.T) {
	for _, chunks := range []bool{false, true} {
		written := (&frames.Writer{Chunks: chunks}).Write(nil, []byte(": a comment\n\n"+events))
		for size := 1; size <= len(written); size++ {
			if got := read(written, size); got != events {
				t.Fatalf("in pieces of %d: %q", size, got)
			}
		}
	}
}

func TestAnEventOfAnySizeIsOneFrame(t *testing.T) {
	event := []byte("event: delta\ndata: \"" + strings.Repeat("a", sse.MaxEvent+1<<20) + "\"\n\n")
	var (
		w       frames.Writer
		written []byte
	)
	for piece := range slices.Chunk(event, 1<<18) {
		written = w.Write(written, piece)
	}
	if got := read(written, 1<<18); got != string(event) {
		t.Errorf("%d bytes came back of %d", len(got), len(event))
	}
}

func TestADamagedOrCutFrameIsAnError(t *testing.T) {
	frame := (&frames.Writer{}).Write(nil, []byte("event: messageStop\ndata: {}\n\n"))
	for at := range frame {
		damaged := bytes.Clone(frame)
		damaged[at] ^= 0x81
		for _, bad := range [][]byte{damaged, frame[:max(at, 1)]} {
			if got := read(bad, 7); !strings.HasPrefix(got, "event: error\n") || strings.Count(got, "event: ") != 1 {
				t.Fatalf("at byte %d: %q", at, got)
			}
		}
	}
}
