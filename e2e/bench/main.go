//go:build bench

// Command bench measures what Outrigger costs Envoy, beside Envoy alone in the same run. Run it with `make bench`.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"time"

	"github.com/outrigger-dev/outrigger/e2e/load"
)

// column is one kind of call.
type column struct {
	name   string
	size   int
	stream bool
	goal   float64 // times the CPU of Envoy alone
}

var columns = []column{
	{"1KB", load.KB, false, 3.5},
	{"100KB", 100 * load.KB, false, 4},
	{"1MB", load.MB, false, 5},
	{"stream", load.KB, true, 1.5},
}

var (
	only    = flag.String("column", "", "measure only this `column`: 1KB, 100KB, 1MB or stream")
	span    = flag.Duration("time", 20*time.Second, "how long to measure each column")
	profile = flag.Bool("profile", false, "make only healthy calls through Outrigger, for a profiler to watch")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() (err error) {
	chosen := slices.DeleteFunc(columns, func(c column) bool { return *only != "" && c.name != *only })
	if len(chosen) == 0 {
		return fmt.Errorf("no column is named %q; there are 1KB, 100KB, 1MB and stream", *only)
	}
	s := &stage{}
	defer func() { err = errors.Join(err, s.close()) }()
	if err := s.open(); err != nil {
		return err
	}
	if *profile {
		return s.profile(chosen)
	}
	results := make([]result, len(chosen))
	for i, c := range chosen {
		if results[i], err = s.measure(c); err != nil {
			return err
		}
	}
	if err := printTable(os.Stdout, results); err != nil || *only != "" {
		return err
	}
	return s.printFootprint(os.Stdout)
}

func (s *stage) profile(chosen []column) error {
	healthy := s.subjects[outrigger]
	for _, c := range chosen {
		if _, err := s.round(healthy, c, warmUp); err != nil {
			return err
		}
		log.Printf("%s for %s: perf record -g -p %d", c.name, *span, healthy.envoy)
		r, err := s.round(healthy, c, *span)
		if err != nil {
			return err
		}
		log.Printf("%s of CPU a call", r.cpu)
	}
	return nil
}
