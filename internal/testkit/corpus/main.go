// Corpus checks a file of labelled provider replies against package llm: one JSON object a line, with id, api,
// status, headers and body, and the expected class, wait_ms and committed. Each stream is also split at every byte.
//
//	make corpus CORPUS=FILE
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
)

func main() {
	if err := run(os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "corpus:", err)
		os.Exit(1)
	}
}

func run(args []string, out io.Writer) error {
	if len(args) != 1 {
		return errors.New("name one file: make corpus CORPUS=FILE")
	}
	file, err := os.Open(args[0])
	if err != nil {
		return err
	}
	defer file.Close()

	var total, wrong int
	for decoder := json.NewDecoder(file); decoder.More(); total++ {
		var s sample
		if err := decoder.Decode(&s); err != nil {
			return fmt.Errorf("%s: reply %d: %w", args[0], total+1, err)
		}
		if err := s.check(); err != nil {
			wrong++
			fmt.Fprintf(out, "%s: %v\n", s.ID, err)
		}
	}
	if wrong > 0 || total == 0 {
		return fmt.Errorf("%d of %d replies hold", total-wrong, total)
	}
	_, err = fmt.Fprintf(out, "all %d replies hold\n", total)
	return err
}
