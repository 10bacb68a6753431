// Package envelope owns the messages that are fed to a user's application: the
// ids, where in a message they go, and the samples that they are put into.
package envelope

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// IDBytes is the length of every id, so that one which is cut short is never taken for another.
const IDBytes = 36

// IDs writes and finds the ids of one run. They have the form of a UUID, which
// applications often insist on, and end in the producer and its sequence number.
type IDs struct{ lower, upper []byte }

// NewIDs takes a tag that tells this run from others.
func NewIDs(tag uint32) IDs {
	prefix := fmt.Appendf(nil, "%08x-b10c-4000-8", tag)
	return IDs{prefix, bytes.ToUpper(prefix)}
}

// Text takes a producer below 1,000.
func (s IDs) Text(id history.MessageID) string {
	return fmt.Sprintf("%s%03d-%012d", s.lower, id.Producer(), id.Sequence())
}

// Find appends the ids in a text, each once, in either letter case.
func (s IDs) Find(found []history.MessageID, text []byte) []history.MessageID {
	for _, prefix := range [][]byte{s.lower, s.upper} {
		for rest := text; ; {
			at := bytes.Index(rest, prefix)
			if at < 0 || len(rest) < at+IDBytes {
				break
			}
			numbers := rest[at+len(prefix) : at+IDBytes]
			rest = rest[at+len(prefix):]
			producer, producerErr := strconv.ParseUint(string(numbers[:3]), 10, 32)
			sequence, sequenceErr := strconv.ParseUint(string(numbers[4:]), 10, 64)
			id := history.NewMessageID(uint32(producer), sequence)
			if producerErr == nil && sequenceErr == nil && numbers[3] == '-' && !slices.Contains(found, id) {
				found = append(found, id)
			}
		}
	}
	return found
}
