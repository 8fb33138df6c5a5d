package main

import "slices"

// Go keeps the program counter in a function's only parameter, and copies its stack pointer to the first local.
const (
	localPC  = 0
	localSP  = 1
	globalSP = 0
)

// function is a control-flow graph.
type function struct {
	entry  *block // has no code, and heads the function as a header heads its loop
	blocks []*block
}

// block is the code from one label to the next. Go has a label after each call.
type block struct {
	pc        int
	steps     steps
	next      *block // where its end leads, if anywhere
	resumesAt []int  // the program counters that lead here

	rank        int      // its place in reverse postorder
	sources     []*block // those that lead to it
	sideSources []*block // of a header: those outside its loop that lead to a member
	header      *block   // of the innermost loop around it, or else the entry
	members     []*block // of a header: the blocks and loops directly inside its loop, by rank
	loops       bool     // it heads a loop
	resumes     bool     // it is a header, and one of its members is or holds a block to resume at
}

// step is an instruction, and where it leads if it leaves its block.
type step struct {
	instruction
	to      *block // of a jump
	unwinds bool   // it follows a call, and returns 1 if the callee did, so that the runtime can switch stacks
}

type steps []step

func (s steps) startWith(ops ...opcode) bool {
	return len(s) >= len(ops) && slices.EqualFunc(s[:len(ops)], ops, func(s step, op opcode) bool { return s.op == op })
}

func (s steps) tail(n int) steps { return s[max(0, len(s)-n):] }

// parse reads this shape, and returns nil for any other:
//
//	global.get SP; local.set SP
//	block                                 ;; to unwind; only if there are calls
//	  loop                                ;; to jump; only if there are jumps
//	    block block block
//	      local.get PC; br_table
//	    end CODE end CODE end CODE
//	  end
//	  unreachable
//	end
//	i32.const 1
func parse(code steps, returns func(callee int) bool) *function {
	if !code.startWith(opGlobalGet, opLocalSet) {
		return nil
	}
	for code = code[2:]; code.startWith(opBlock) || code.startWith(opLoop); {
		code = code[1:]
	}
	if !code.startWith(opLocalGet, opBrTable, opEnd) {
		return nil
	}
	table, code := code[1].table, code[3:]
	blocks := make([]*block, slices.Max(table)+1)
	for i := range blocks {
		blocks[i] = &block{pc: slices.Index(table, i)}
	}
	blockAt := func(pc int) *block { return blocks[table[min(pc, len(table)-1)]] }
	for i, b := range blocks {
		if code = b.parse(code, len(blocks)-1-i, blockAt); code == nil {
			return nil
		}
	}
	for i, next := range blocks[1:] {
		blocks[i].link(next, returns)
	}
	return &function{entry: &block{next: blocks[0]}, blocks: blocks}
}

// parse reads up to the block's end, and returns what follows. The labels of so many later blocks are open.
func (b *block) parse(code steps, later int, blockAt func(pc int) *block) steps {
	for depth := 0; len(code) > 0; code = code[1:] {
		s := code[0]
		switch setsPC, outermost := b.steps.tail(2), s.operand >= depth+later; {
		case s.op == opNop:
			continue
		case s.opens():
			depth++
		case s.op == opEnd && depth == 0:
			return code[1:]
		case s.op == opEnd:
			depth--
		case s.op == opBrIf && outermost && b.steps.tail(2).startWith(opGlobalGet, opLocalSet):
			s.unwinds = true
		case s.op == opBr && outermost && setsPC.startWith(opI32Const, opLocalSet):
			s.to, b.steps = blockAt(setsPC[0].operand), b.steps[:len(b.steps)-2]
		case s.op == opBrTable, (s.op == opBr || s.op == opBrIf) && s.operand >= depth:
			return nil
		}
		b.steps = append(b.steps, s)
	}
	return nil
}

// link joins a block to the one that follows it, unless it never gets there.
func (b *block) link(next *block, returns func(callee int) bool) {
	last := b.steps.tail(1)
	calls := len(last) == 1 && last[0].unwinds
	call := b.steps.tail(4)
	panics := calls && call[0].op == opCall && !returns(call[0].operand)
	if panics || last.startWith(opBr) || last.startWith(opReturn) || last.startWith(opUnreachable) {
		return
	}
	b.next = next
	if !calls {
		return
	}
	next.resumesAt = append(next.resumesAt, next.pc)
	// Two calls are also resumed just before they are made: deferreturn after a recovered panic, and goexit1 when a
	// goroutine ends. Both start their block, so any block that starts by pushing on the stack is taken for one.
	if b.steps.startWith(opLocalGet, opI32Const, opI32Sub) {
		b.resumesAt = append(b.resumesAt, next.pc-1)
	}
}

func (b *block) successors() []*block {
	var all []*block
	for _, s := range b.steps {
		if s.to != nil {
			all = append(all, s.to)
		}
	}
	if b.next != nil {
		all = append(all, b.next)
	}
	return all
}
