package outline

import (
	"math/bits"
	"unsafe"
)

const (
	ones   = 0x0101010101010101
	highs  = 0x8080808080808080
	quotes = '"' * ones
)

// stringEnd returns the offset of the quote that closes the string whose text begins at from, or len(body).
//
// Nearly all of a request is inside strings, and WebAssembly's bytes.IndexByte is a slow loop, so this reads
// eight bytes at a time (little-endian, like every machine that Envoy runs on).
func stringEnd(body []byte, from int) int {
	base := unsafe.Pointer(unsafe.SliceData(body))
	i := from
	for {
		for ; i+32 <= len(body); i += 32 {
			words := (*[4]uint64)(unsafe.Add(base, i))
			a, b, c, d := quotesIn(words[0]), quotesIn(words[1]), quotesIn(words[2]), quotesIn(words[3])
			if a|b|c|d == 0 {
				continue
			}
			switch {
			case a != 0:
				i += bits.TrailingZeros64(a) / 8
			case b != 0:
				i += 8 + bits.TrailingZeros64(b)/8
			case c != 0:
				i += 16 + bits.TrailingZeros64(c)/8
			default:
				i += 24 + bits.TrailingZeros64(d)/8
			}
			break
		}
		for i < len(body) && body[i] != '"' {
			i++
		}
		slashes := i
		for slashes > from && body[slashes-1] == '\\' {
			slashes--
		}
		if i == len(body) || (i-slashes)&1 == 0 {
			return i
		}
		i++
	}
}

// quotesIn is not zero if a byte of the word is a quote, and then its lowest set bit lies in the first such byte.
func quotesIn(word uint64) uint64 {
	word ^= quotes
	return (word - ones) &^ word & highs
}
