package jsontree

import (
	"math/bits"
	"unsafe"
)

const (
	ones  = 0x0101010101010101
	highs = 0x8080808080808080
)

// quoted passes a string. Nearly all of a request is inside strings, so it reads 16 bytes at a time
// (little-endian, like every machine that Envoy runs on).
func (p *parser) quoted(i int) int {
	s := p.text
	base := unsafe.Pointer(unsafe.StringData(s))
	for i++; i < len(s); {
		if i-p.counted > stride {
			p.checkpoint(i)
		}
		if i+16 <= len(s) {
			low, high := special(*(*uint64)(unsafe.Add(base, i))), special(*(*uint64)(unsafe.Add(base, i+8)))
			switch {
			case low != 0:
				i += bits.TrailingZeros64(low) / 8
			case high != 0:
				i += 8 + bits.TrailingZeros64(high)/8
			default:
				i += 16
				continue
			}
		}
		switch c := s[i]; {
		case c == '"':
			return i + 1
		case c < ' ':
			return failed
		case c != '\\':
			i++
		case i+1 < len(s) && shortEscapes[s[i+1]]:
			i, p.escapes = i+2, p.escapes+1
		case i+5 < len(s) && s[i+1] == 'u' && isHex(s[i+2]) && isHex(s[i+3]) && isHex(s[i+4]) && isHex(s[i+5]):
			i, p.escapes = i+6, p.escapes+1
		default:
			return failed
		}
	}
	return failed
}

var shortEscapes = [256]bool{'"': true, '\\': true, '/': true, 'b': true, 'f': true, 'n': true, 'r': true, 't': true}

func isHex(c byte) bool { return c-'0' <= 9 || (c|0x20)-'a' <= 'f'-'a' }

// special sets the high bit of a word's first quote, backslash or control character. Later bits mean nothing.
func special(word uint64) uint64 {
	quotes, slashes := word^('"'*ones), word^('\\'*ones)
	return ((quotes - ones) | (slashes - ones) | (word - ' '*ones)) &^ word & highs
}
