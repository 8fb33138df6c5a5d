package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRunNamesTheRepliesThatDoNotHold(t *testing.T) {
	const lines = `{"id":"right","api":"openai","status":429,"headers":{"retry-after":"2"},"class":"rate_limited","wait_ms":2000}
{"id":"wrong","api":"anthropic","status":200,"headers":{"content-type":"text/event-stream"},"body":": hello\n\n","class":"ok"}
`
	path := filepath.Join(t.TempDir(), "replies.jsonl")
	if err := os.WriteFile(path, []byte(lines), 0o600); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	err := run([]string{path}, &out)
	if err == nil || err.Error() != "1 of 2 replies hold" || !strings.HasPrefix(out.String(), "wrong: split at 0: got {class:timeout") {
		t.Errorf("got %v and %q", err, out.String())
	}
}
