package store

import "bytes"

// Memory is shared data with no Envoy behind it, for tests and simulations. Its zero value is empty.
type Memory struct {
	// BeforeSet, if set, runs before each Set: the moment at which another worker can win the race.
	BeforeSet func()

	values   map[string]versioned
	versions uint32
}

type versioned struct {
	value   []byte
	version uint32
}

// Get implements Shared.
func (m *Memory) Get(key string) ([]byte, uint32) {
	found := m.values[key]
	return found.value, found.version
}

// Set implements Shared.
func (m *Memory) Set(key string, value []byte, version uint32) bool {
	if m.BeforeSet != nil {
		m.BeforeSet()
	}
	if m.values[key].version != version {
		return false
	}
	if m.values == nil {
		m.values = map[string]versioned{}
	}
	m.versions++
	m.values[key] = versioned{bytes.Clone(value), m.versions}
	return true
}

// Keys returns how many keys were ever set.
func (m *Memory) Keys() int { return len(m.values) }
