package main

import (
	"encoding/binary"
	"errors"
	"fmt"
)

type opcode byte

const (
	opUnreachable  opcode = 0x00
	opNop          opcode = 0x01
	opBlock        opcode = 0x02
	opLoop         opcode = 0x03
	opIf           opcode = 0x04
	opEnd          opcode = 0x0b
	opBr           opcode = 0x0c
	opBrIf         opcode = 0x0d
	opBrTable      opcode = 0x0e
	opReturn       opcode = 0x0f
	opCall         opcode = 0x10
	opCallIndirect opcode = 0x11
	opLocalGet     opcode = 0x20
	opLocalSet     opcode = 0x21
	opGlobalGet    opcode = 0x23
	opGlobalSet    opcode = 0x24
	opFirstAccess  opcode = 0x28 // the loads and stores
	opLastAccess   opcode = 0x3e
	opMemorySize   opcode = 0x3f
	opMemoryGrow   opcode = 0x40
	opI32Const     opcode = 0x41
	opI64Const     opcode = 0x42
	opF32Const     opcode = 0x43
	opF64Const     opcode = 0x44
	opI32Eq        opcode = 0x46
	opI32Add       opcode = 0x6a
	opI32Sub       opcode = 0x6b
	opI64Add       opcode = 0x7c
	opI32Wrap      opcode = 0xa7
	opI64ExtendU   opcode = 0xad
	opLastPlain    opcode = 0xc4
	opExtended     opcode = 0xfc
)

// noResult is the type of a block that leaves no value.
const noResult = 0x40

// instruction is an instruction as it was read. Its operand is right only if it is one number, and not negative.
type instruction struct {
	op      opcode
	operand int
	table   []int // of a br_table, the default last
	raw     []byte
}

// newInstruction encodes an instruction whose operands are not negative.
func newInstruction(op opcode, operands ...int) instruction {
	in := instruction{op: op, raw: appendNumbers([]byte{byte(op)}, operands...)}
	if last := len(in.raw) - 1; op == opI32Const && in.raw[last]&0x40 != 0 { // this bit would be the sign
		in.raw = append(in.raw[:last], in.raw[last]|0x80, 0)
	}
	return in
}

func appendNumbers(b []byte, numbers ...int) []byte {
	for _, n := range numbers {
		b = binary.AppendUvarint(b, uint64(n))
	}
	return b
}

func appendSized(b, content []byte) []byte { return append(appendNumbers(b, len(content)), content...) }

// reader reads the binary format. After an error it has nothing left.
type reader struct {
	rest []byte
	err  error
}

func (r *reader) bytes(n int) []byte {
	if n < 0 || n > len(r.rest) {
		r.rest, r.err = nil, errors.New("the module is cut short")
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

// number reads a LEB128 number.
func (r *reader) number() (n int) {
	for shift := 0; ; shift += 7 {
		b := r.bytes(1)
		if b == nil {
			return 0
		}
		if n |= int(b[0]&0x7f) << shift; b[0] < 0x80 {
			return n
		}
	}
}

func (r *reader) instruction() instruction {
	const memoryCopy, memoryFill = 10, 11
	start := r.rest
	in := instruction{op: opcode(r.bytes(1)[0])}
	switch op := in.op; {
	case op == opBrTable:
		for n := r.number(); n >= 0 && r.err == nil; n-- {
			in.table = append(in.table, r.number())
		}
	case op == opCallIndirect, opFirstAccess <= op && op <= opLastAccess:
		r.number()
		r.number()
	case in.opens(), op == opBr, op == opBrIf, op == opCall, opLocalGet <= op && op <= opGlobalSet,
		op == opMemorySize, op == opMemoryGrow, op == opI32Const, op == opI64Const:
		in.operand = r.number()
	case op == opF32Const:
		r.bytes(4)
	case op == opF64Const:
		r.bytes(8)
	case op == opExtended:
		r.bytes(map[int]int{memoryCopy: 2, memoryFill: 1}[r.number()])
	case op > opLastPlain:
		r.rest, r.err = nil, fmt.Errorf("instruction %#x is unknown", byte(op))
	}
	in.raw = start[:len(start)-len(r.rest)]
	return in
}

func (in instruction) opens() bool { return in.op == opBlock || in.op == opLoop || in.op == opIf }
