package seglog

// keyOverheadBytes is roughly what a key costs beyond its own bytes, with the map's slack.
const keyOverheadBytes = 64

// keyMap has the latest offset of each key. It holds whole keys, since a digest
// that two of them shared would cost one its last value.
type keyMap struct {
	// Assigning to a map copies the key, so a key that comes again changes only offsets.
	slots     map[string]int
	offsets   []int64
	roomBytes int64
}

func newKeyMap(limitBytes int64) *keyMap {
	return &keyMap{slots: map[string]int{}, roomBytes: limitBytes}
}

// put reports whether there was room. There is for a first key of any size, so that every pass gets somewhere.
func (m *keyMap) put(key []byte, offset int64) bool {
	if slot, found := m.slots[string(key)]; found {
		m.offsets[slot] = offset
		return true
	}
	cost := int64(len(key)) + keyOverheadBytes
	if cost > m.roomBytes && len(m.offsets) > 0 {
		return false
	}
	m.roomBytes -= cost
	m.slots[string(key)] = len(m.offsets)
	m.offsets = append(m.offsets, offset)
	return true
}

// replaces reports whether the key has a record after offset.
func (m *keyMap) replaces(key []byte, offset int64) bool {
	slot, found := m.slots[string(key)]
	return found && m.offsets[slot] > offset
}
