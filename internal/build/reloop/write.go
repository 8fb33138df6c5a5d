package main

import "slices"

// writer writes one function.
type writer struct {
	*function
	code   []byte
	labels []*block // the open ones, innermost last; nil where no jump leads
}

func write(locals []byte, f *function) []byte {
	w := &writer{function: f, code: slices.Clone(locals)}
	w.emit(opGlobalGet, globalSP)
	w.emit(opLocalSet, localSP)
	w.open(opBlock, nil) // to unwind
	w.region(f.entry, nil)
	w.emit(opUnreachable)
	w.end()
	w.emit(opI32Const, 1)
	w.emit(opEnd)
	return w.code
}

func (w *writer) emit(op opcode, operands ...int) {
	w.code = append(w.code, newInstruction(op, operands...).raw...)
}

func (w *writer) open(op opcode, label *block) {
	w.emit(op, noResult)
	w.labels = append(w.labels, label)
}

func (w *writer) end() {
	w.emit(opEnd)
	w.labels = w.labels[:len(w.labels)-1]
}

func (w *writer) isOpen(b *block) bool { return slices.Contains(w.labels, b) }

// depth is how a branch names a block's label.
func (w *writer) depth(b *block) int { return len(w.labels) - 1 - slices.Index(w.labels, b) }

// region writes a block, and if it is a header, its members too. Each follows the end of its label.
func (w *writer) region(header, following *block) {
	if header.loops {
		w.open(opLoop, header)
	}
	for _, member := range slices.Backward(header.members) {
		w.open(opBlock, member)
	}
	if header.resumes {
		w.dispatch(header)
	}
	order := append(slices.Clone(header.members), following)
	w.block(header, order[0])
	for i, member := range header.members {
		w.end()
		w.region(member, order[i+1])
	}
	if header.loops {
		w.end()
	}
}

// dispatch goes to the member that is or holds the block to resume at. The program counter is 0 if there is none.
// Resuming is rare, so it compares, which takes less room than a table.
func (w *writer) dispatch(header *block) {
	w.emit(opLocalGet, localPC)
	w.open(opIf, nil)
	for _, b := range w.blocks {
		member := b.within(header)
		if member == nil {
			continue
		}
		depth := 0 // leaves the if, for the header's own code
		if member != header {
			depth = w.depth(member)
		}
		for _, pc := range b.resumesAt {
			w.emit(opLocalGet, localPC)
			w.emit(opI32Const, pc)
			w.emit(opI32Eq)
			w.emit(opBrIf, depth)
		}
	}
	w.emit(opUnreachable)
	w.end()
}

func (w *writer) block(b, following *block) {
	outside := len(w.labels)
	for rest := b.steps; len(rest) > 0; {
		rest = w.step(rest, len(w.labels) > outside || b.next == nil)
	}
	if b.next != nil {
		w.jump(b.next, following)
	}
}

// step writes the first step, or a shorter form of the first few, and returns the others. Final says that a call here
// does not come back: it panics, or grows the stack and starts the function again. So its result is always "unwind".
func (w *writer) step(rest steps, final bool) steps {
	switch s := rest[0]; {
	case rest.startWith(opIf, opBr, opEnd) && rest[1].to != nil && !rest[1].to.resumes && w.isOpen(rest[1].to):
		w.emit(opBrIf, w.depth(rest[1].to))
		return rest[3:]
	case rest.startWith(opGlobalGet, opLocalSet, opBrIf) && rest[2].unwinds && final:
		w.emit(opReturn)
		return rest[3:]
	case rest.startWith(opI64ExtendU, opI64Const, opI64Add, opI32Wrap) && len(rest[1].raw) < 5: // an address on the stack
		w.code = append(append(w.code, byte(opI32Const)), rest[1].raw[1:]...)
		w.emit(opI32Add)
		return rest[4:]
	case s.to != nil:
		w.jump(s.to, nil)
	case s.unwinds:
		w.emit(opBrIf, len(w.labels)-1)
	case s.op == opEnd:
		w.end()
	case s.opens():
		w.labels = append(w.labels, nil)
		fallthrough
	default:
		w.code = append(w.code, s.raw...)
	}
	return rest[1:]
}

func (w *writer) jump(to, following *block) {
	pc := 0
	for target := to; !w.isOpen(to); { // the side of a loop
		to, pc = to.header, target.pc
	}
	if to.resumes {
		w.emit(opI32Const, pc)
		w.emit(opLocalSet, localPC)
	}
	if to != following {
		w.emit(opBr, w.depth(to))
	}
}
