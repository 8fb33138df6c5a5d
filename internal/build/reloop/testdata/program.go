// This program takes every way in which the runtime leaves a function and resumes it, and prints what it computed.
package main

import (
	"encoding/json"
	"fmt"
	"iter"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// deep grows the stack from inside two loops.
func deep(n int) (sum int) {
	var frame [64]int
	for i := range min(n, 1) {
		for j := range 2 {
			if frame[i+j] = n; j == 1 {
				sum += deep(n-1) + frame[i]
			}
		}
	}
	return sum
}

func recovered(f func()) (reason any) {
	defer func() { reason = recover() }()
	f()
	return nil
}

func deferredInALoop() (order []int) {
	for i := range 3 {
		defer func() { _, order = recover(), append(order, i) }()
	}
	for range slices.Values([]int{1}) {
		defer func() { order = append(order, 9) }()
	}
	for {
		var missing *int
		*missing++
	}
}

func switching() (sums [4]int) {
	var wg sync.WaitGroup
	for g := range sums {
		wg.Go(func() {
		rows:
			for i := range 20 {
				runtime.Gosched()
				for j := range 20 {
					if j > i+g {
						continue rows
					}
					runtime.Gosched()
					sums[g] += i * j
				}
			}
		})
	}
	wg.Wait()
	return sums
}

// sideways enters a loop in its middle.
func sideways(n int) (steps int) {
	if n%2 == 0 {
		goto even
	}
odd:
	runtime.Gosched()
	n--
even:
	if steps++; n > 0 {
		goto odd
	}
	return steps
}

func pulled() (all []string) {
	next, stop := iter.Pull(strings.SplitSeq("a b c", " "))
	defer stop()
	for word, ok := next(); ok; word, ok = next() {
		all = append(all, word)
	}
	return all
}

func collected() (kept map[string][]float64) {
	for i := range 3000 {
		text, _ := json.Marshal(map[string][]float64{fmt.Sprint(i % 3): {float64(i) / 7, -1e9}})
		_ = json.Unmarshal(text, &kept)
		if i%500 == 0 {
			runtime.GC()
		}
	}
	return kept
}

func main() {
	var empty []int
	fmt.Println(deep(3000), deferredInALoop(), switching(), sideways(4), sideways(5), pulled(), collected())
	fmt.Println(recovered(func() { _ = empty[deep(1)] }), recovered(func() { _ = 1 / len(empty) }), recovered(func() {}))
	_, _, line, _ := runtime.Caller(0)
	fmt.Println(line)
}
