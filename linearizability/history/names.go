package history

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
)

// Names holds the texts that a history's numbers stand for. Whatever has no
// name goes by its number.
type Names struct {
	spaces [nameSpaces]map[uint64]string
}

type nameSpace uint8

const (
	processNames nameSpace = iota
	noteNames
	messageNames
	txnNames
	keyNames
	tagNames
	nameSpaces
)

// maxNameBytes keeps a block of names far below the limit on any block.
const maxNameBytes = 1 << 20

// Process names a process.
func (n *Names) Process(process uint32) string {
	return cmp.Or(n.spaces[processNames][uint64(process)], fmt.Sprintf("process %d", process))
}

// Note returns the text that Writer.Note gave this tag, if any.
func (n *Names) Note(tag uint64) string { return n.spaces[noteNames][tag] }

// Message names a message.
func (n *Names) Message(m MessageID) string {
	return cmp.Or(n.spaces[messageNames][uint64(m)], m.String())
}

// Txn names a transaction.
func (n *Names) Txn(t TxnID) string { return cmp.Or(n.spaces[txnNames][uint64(t)], t.String()) }

// Tag names an offset commit or a transactional producer.
func (n *Names) Tag(tag uint64) string {
	return cmp.Or(n.spaces[tagNames][tag], strconv.FormatUint(tag, 10))
}

func (n *Names) set(space nameSpace, id uint64, name string) {
	if n.spaces[space] == nil {
		n.spaces[space] = map[uint64]string{}
	}
	n.spaces[space][id] = name[:min(len(name), maxNameBytes)]
}

// blocks yields unsealed blocks of entries: a space, a number, a length and a text.
func (n *Names) blocks() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		block := make([]byte, frameBytes)
		for space, names := range n.spaces {
			for _, id := range slices.Sorted(maps.Keys(names)) {
				block = binary.AppendVarint(append(block, byte(space)), int64(id))
				block = append(binary.AppendVarint(block, int64(len(names[id]))), names[id]...)
				if len(block) >= blockBytes {
					if !yield(block) {
						return
					}
					block = block[:frameBytes]
				}
			}
		}
		if len(block) > frameBytes {
			yield(block)
		}
	}
}

func (n *Names) decode(payload []byte) (ok bool) {
	for d := (&decoder{rest: payload}); len(d.rest) > 0; {
		space, id, size := nameSpace(d.byte()), d.varint(), d.varint()
		if d.bad || space >= nameSpaces || size < 0 || size > int64(len(d.rest)) {
			return false
		}
		n.set(space, uint64(id), string(d.rest[:size]))
		d.rest = d.rest[size:]
	}
	return true
}
