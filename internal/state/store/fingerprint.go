package store

import "strconv"

// Fingerprint identifies a record's owner: a 64-bit FNV-1a hash of the parts of its name.
// It is the same in every worker and on every Envoy.
type Fingerprint uint64

const (
	fnvOffset = 14695981039346656037
	fnvPrime  = 1099511628211
)

// FingerprintOf returns the fingerprint of a name with one part.
func FingerprintOf(part string) Fingerprint { return Fingerprint(fnvOffset).With(part) }

// With returns the fingerprint of the name with one more part.
func (f Fingerprint) With(part string) Fingerprint {
	for i := range len(part) {
		f = (f ^ Fingerprint(part[i])) * fnvPrime
	}
	return f.Mix(Fingerprint(len(part)))
}

// Mix returns the fingerprint of two names together.
func (f Fingerprint) Mix(other Fingerprint) Fingerprint {
	return (Fingerprint(f.Spread()) ^ other) * fnvPrime
}

// Spread returns the fingerprint with its bits mixed well enough to pick slots or to stand for a random number.
func (f Fingerprint) Spread() uint64 {
	x := uint64(f)
	x = (x ^ x>>32) * 0xd6e8feb86659fd93
	x = (x ^ x>>32) * 0xd6e8feb86659fd93
	return x ^ x>>32
}

func (f Fingerprint) String() string { return strconv.FormatUint(uint64(f), 16) }
