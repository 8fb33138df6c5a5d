package main

import (
	"cmp"
	"slices"
)

// findLoops nests the blocks in their loops, in an order in which only a jump to a loop's header goes backwards.
func (f *function) findLoops() {
	order := f.reversePostorder()
	for _, header := range slices.Backward(order) { // so inner loops come first
		header.gather()
	}
	for _, b := range order[1:] {
		b.header = cmp.Or(b.header, f.entry)
		b.header.members = append(b.header.members, b)
	}
	for _, b := range order[1:] {
		// Wasm enters a loop only at its top, so a jump to its side resumes there.
		if slices.ContainsFunc(b.sources, func(source *block) bool { return source.within(b.header) == nil }) {
			b.resumesAt = append(b.resumesAt, b.pc)
		}
		for h := b.header; b.resumesAt != nil && h != nil; h = h.header {
			h.resumes = true
		}
	}
}

// gather makes b the header of all that lies on a way back to it.
func (b *block) gather() {
	earlier := func(source *block) bool { return source.rank < b.rank }
	body := slices.DeleteFunc(slices.Clone(b.sources), earlier)
	b.loops = len(body) > 0
	for i := 0; i < len(body); i++ {
		member := body[i].outermost()
		if member == b {
			continue
		}
		member.header = b
		for _, source := range slices.Concat(member.sources, member.sideSources) {
			if earlier(source) {
				b.sideSources = append(b.sideSources, source)
			} else {
				body = append(body, source)
			}
		}
	}
}

// within returns the header itself or the member of its loop that is or holds b, or nil if b is outside.
func (b *block) within(header *block) *block {
	for b != nil && b != header && b.header != header {
		b = b.header
	}
	return b
}

// outermost returns the header of the widest loop found so far around b, or b.
func (b *block) outermost() *block {
	for b.header != nil {
		b = b.header
	}
	return b
}

// reversePostorder ranks the blocks that can run. Each one's next is visited last, so that it follows it if it can.
func (f *function) reversePostorder() []*block {
	var order []*block
	seen := map[*block]bool{}
	var visit func(b *block)
	visit = func(b *block) {
		seen[b] = true
		for _, to := range b.successors() {
			to.sources = append(to.sources, b)
			if !seen[to] {
				visit(to)
			}
		}
		order = append(order, b)
	}
	visit(f.entry)
	order = order[:len(order)-1]
	for _, b := range f.blocks {
		if b.resumesAt != nil && !seen[b] {
			visit(b)
		}
	}
	order = append(order, f.entry)
	slices.Reverse(order)
	for rank, b := range order {
		b.rank = rank
	}
	return order
}
