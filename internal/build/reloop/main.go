// Command reloop gives the functions of a module that Go built real loops and branches.
//
//	reloop IN.wasm OUT.wasm
//
// Go compiles every jump to "set the program counter, and go back to a switch at the top of the function", since a
// goroutine must be able to resume after any call. Envoy's V8 cannot see through that switch, so it compiles slowly,
// and to slow code. reloop makes each jump a direct branch, and keeps the switch for resuming alone. A function of any
// other shape stays as it is.
package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: reloop IN.wasm OUT.wasm")
		os.Exit(2)
	}
	if err := run(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, "reloop:", err)
		os.Exit(1)
	}
}

func run(from, to string) error {
	module, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if module, err = rewriteModule(module); err != nil {
		return fmt.Errorf("%s: %w", from, err)
	}
	return os.WriteFile(to, module, 0o644)
}

// rewriteModule rewrites each function, and copies all else.
func rewriteModule(module []byte) ([]byte, error) {
	const magic, importSection, codeSection = "\x00asm\x01\x00\x00\x00", 2, 10
	sections, ok := bytes.CutPrefix(module, []byte(magic))
	if !ok {
		return nil, errors.New("this is not a Wasm module")
	}
	r, out, imports := reader{rest: sections}, []byte(magic), 0
	for len(r.rest) > 0 {
		id, content := r.number(), r.bytes(r.number())
		section := reader{rest: content}
		switch id {
		case importSection:
			imports = section.number() // Go imports only functions
		case codeSection:
			content = rewriteCode(&section, imports)
		}
		if section.err != nil {
			return nil, section.err
		}
		out = appendSized(appendNumbers(out, id), content)
	}
	return out, r.err
}

func rewriteCode(r *reader, imports int) []byte {
	out := appendNumbers(nil, r.number())
	var bodies [][]byte
	var returns []bool // of each function: one with no return instruction, such as a panic, never comes back
	for len(r.rest) > 0 {
		body := r.bytes(r.number())
		_, code, err := readBody(body)
		r.err = cmp.Or(r.err, err)
		bodies = append(bodies, body)
		returns = append(returns, slices.ContainsFunc(code, func(s step) bool { return s.op == opReturn }))
	}
	for _, body := range bodies {
		locals, code, _ := readBody(body)
		if f := parse(code, func(callee int) bool { return callee < imports || returns[callee-imports] }); f != nil {
			f.findLoops()
			body = write(locals, f)
		}
		out = appendSized(out, body)
	}
	return out
}

func readBody(body []byte) (locals []byte, code steps, err error) {
	r := reader{rest: body}
	for n := r.number(); n > 0 && r.err == nil; n-- {
		r.number() // so many locals
		r.number() // of this type
	}
	locals = body[:len(body)-len(r.rest)]
	for len(r.rest) > 0 {
		code = append(code, step{instruction: r.instruction()})
	}
	return locals, code, r.err
}
