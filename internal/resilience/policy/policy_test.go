package policy_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// TestTimelines plays every paragraph of testdata/*.txt as one call.
func TestTimelines(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txt")
	if len(files) == 0 {
		t.Fatal("testdata holds no timelines")
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for paragraph := range strings.SplitSeq(strings.TrimSpace(string(text)), "\n\n") {
			lines := strings.Split(paragraph, "\n")
			t.Run(strings.TrimSuffix(filepath.Base(file), ".txt")+"/"+strings.TrimPrefix(lines[0], "# "), func(t *testing.T) {
				s := newScript(t)
				for _, line := range lines[1:] {
					command, want, _ := strings.Cut(line, "=>")
					if got := s.do(strings.Fields(command)); got != strings.TrimSpace(want) {
						t.Fatalf("%s\ngot: %s", line, got)
					}
				}
			})
		}
	}
}
