package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
)

func goCommand(t *testing.T, env []string, args ...string) []byte {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func TestARewrittenProgramDoesWhatItDoesNatively(t *testing.T) {
	path := filepath.Join(t.TempDir(), "program.wasm")
	goCommand(t, []string{"GOOS=wasip1", "GOARCH=wasm"}, "build", "-trimpath", "-o", path, "testdata/program.go")
	before, _ := os.ReadFile(path)
	if err := run(path, path); err != nil {
		t.Fatal(err)
	}
	after, _ := os.ReadFile(path)

	runtime := wazero.NewRuntimeWithConfig(t.Context(), wazero.NewRuntimeConfigInterpreter())
	defer runtime.Close(t.Context())
	wasi_snapshot_preview1.MustInstantiate(t.Context(), runtime)
	var got bytes.Buffer
	if _, err := runtime.InstantiateWithConfig(t.Context(), after, wazero.NewModuleConfig().WithStdout(&got).WithStderr(t.Output())); err != nil {
		t.Fatal(err)
	}
	if want := goCommand(t, nil, "run", "testdata/program.go"); got.String() != string(want) {
		t.Errorf("it printed\n%swant\n%s", &got, want)
	}

	// A Go that lays functions out differently would leave them right, but slow.
	dispatch := []byte{noResult, byte(opLocalGet), localPC, byte(opBrTable)}
	if had, has := bytes.Count(before, dispatch), bytes.Count(after, dispatch); has > had/100 {
		t.Errorf("%d of %d functions still jump through a switch", has, had)
	}
}

func TestWhatIsNotAWholeModuleIsRefused(t *testing.T) {
	const magic = "\x00asm\x01\x00\x00\x00"
	for module, want := range map[string]string{
		"#!/bin/sh":                            "not a Wasm module",
		magic + "\x0a\x09\x01":                 "cut short",
		magic + "\x0a\x04\x01\x02\x00\x44":     "cut short",
		magic + "\x0a\x05\x01\x03\x00\xfd\x0b": "instruction 0xfd is unknown",
	} {
		if _, err := rewriteModule([]byte(module)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", module, err, want)
		}
	}
}
