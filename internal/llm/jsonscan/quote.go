package jsonscan

import (
	"math/bits"
	"unsafe"
)

const (
	ones    = 0x0101010101010101
	highs   = 0x8080808080808080
	quotes  = '"' * ones
	slashes = '\\' * ones
)

// stringEnd returns the offset of the quote that closes the string whose text begins at from, or len(body).
func stringEnd(body []byte, from int) int {
	for i := from; ; i++ {
		for i = skipText(body, i); i < len(body) && body[i] != '"'; {
			i++
		}
		escapes := i
		for escapes > from && body[escapes-1] == '\\' {
			escapes--
		}
		if i == len(body) || (i-escapes)&1 == 0 {
			return i
		}
	}
}

// skipText returns an offset from i on, before which no quote can close the string.
//
// Nearly all of a request is inside strings, and WebAssembly's bytes.IndexByte is a slow loop, so this reads
// eight bytes at a time (little-endian, like every machine that Envoy runs on). It does not stop for the
// escaped quotes that code and tool results are full of, since each stop is a mispredicted branch.
func skipText(body []byte, i int) int {
	if i < 2 { // closers looks that far back
		return i
	}
	for base := unsafe.Pointer(unsafe.SliceData(body)); i+32 <= len(body); i += 32 {
		at := unsafe.Add(base, i)
		if quotesIn(word(at, 0))|quotesIn(word(at, 8))|quotesIn(word(at, 16))|quotesIn(word(at, 24)) == 0 {
			continue
		}
		a, b, c, d := closers(at, 0), closers(at, 8), closers(at, 16), closers(at, 24)
		switch {
		case a|b|c|d == 0:
		case a != 0:
			return i + bits.TrailingZeros64(a)/8
		case b != 0:
			return i + 8 + bits.TrailingZeros64(b)/8
		case c != 0:
			return i + 16 + bits.TrailingZeros64(c)/8
		default:
			return i + 24 + bits.TrailingZeros64(d)/8
		}
	}
	return i
}

func word(at unsafe.Pointer, offset int) uint64 { return *(*uint64)(unsafe.Add(at, offset)) }

// quotesIn is not zero if a byte of the word is a quote.
func quotesIn(word uint64) uint64 {
	word ^= quotes
	return (word - ones) &^ word & highs
}

// closers sets the high bit of each quote in a word, but for those that follow exactly one backslash.
func closers(at unsafe.Pointer, offset int) uint64 {
	escaped := nonzero(word(at, offset-2)^slashes) &^ nonzero(word(at, offset-1)^slashes)
	return highs &^ (nonzero(word(at, offset)^quotes) | escaped)
}

// nonzero sets the high bit of each byte that is not zero. The other bits mean nothing.
func nonzero(word uint64) uint64 { return (word&^highs + ^uint64(highs)) | word }
