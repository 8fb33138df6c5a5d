// Package embedded carries the compiled Wasm module inside the binary.
package embedded

import (
	"embed"
	"errors"
)

//go:embed all:built
var built embed.FS

// Bytes returns the module. It fails in a binary that go build made without make, which builds the module first.
func Bytes() ([]byte, error) {
	code, err := built.ReadFile("built/outrigger.wasm")
	if err != nil {
		return nil, errors.New("this binary was built without its Wasm module; build it with make build or make install")
	}
	return code, nil
}
