package linearizability

import (
	"fmt"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// maxSuspects bounds the late messages whose details are kept for examples.
const maxSuspects = 4096

type partitionID struct{ topic, partition int32 }

func partitionOf(p history.Position) partitionID { return partitionID{p.Topic, p.Partition} }

// lane is one producer's messages to one partition, as one process read them.
type lane struct {
	partition         partitionID
	process, producer uint32
}

type topicKey struct {
	topic int32
	key   uint32
}

// orderCheck goes by the order of reading, and never by offsets.
//
// Order per key follows from two facts that it checks: each producer's messages
// to a partition are in order, and a key's messages share one partition.
type orderCheck struct {
	found *findings

	newest     map[lane]*history.MessageID
	lastLane   lane
	lastNewest *history.MessageID
	// late were read after a message that was sent after them.
	late      idSet
	overtaker map[history.MessageID]history.MessageID

	keyHomes map[topicKey]keyHome
}

type keyHome struct {
	partition int32
	first     history.MessageID
}

func newOrderCheck(found *findings) orderCheck {
	return orderCheck{
		found:     found,
		newest:    map[lane]*history.MessageID{},
		overtaker: map[history.MessageID]history.MessageID{},
		keyHomes:  map[topicKey]keyHome{},
	}
}

// firstRead takes a view's first sight of a message. Repeats are duplicates
// and not reordering.
func (o *orderCheck) firstRead(process uint32, e *history.Event) {
	if l := (lane{partitionOf(e.Pos), process, e.Msg.Producer()}); o.lastNewest == nil || l != o.lastLane {
		o.lastLane, o.lastNewest = l, o.newest[l]
		if o.lastNewest == nil {
			o.lastNewest = new(e.Msg)
			o.newest[l] = o.lastNewest
		}
	}
	if e.Msg >= *o.lastNewest {
		*o.lastNewest = e.Msg
	} else if o.late.add(e.Msg) && len(o.overtaker) < maxSuspects {
		o.overtaker[e.Msg] = *o.lastNewest
	}
	if e.Key != 0 {
		o.checkKey(e)
	}
}

func (o *orderCheck) checkKey(e *history.Event) {
	key := topicKey{e.Pos.Topic, e.Key}
	home, known := o.keyHomes[key]
	if !known {
		o.keyHomes[key] = keyHome{e.Pos.Partition, e.Msg}
	} else if home.partition != e.Pos.Partition {
		o.found.message(Reordered, e.Msg, func() string {
			return fmt.Sprintf("Messages %v and %v have one key but are in partitions %d and %d, so nothing keeps them in order.",
				home.first, e.Msg, home.partition, e.Pos.Partition)
		}, home.first)
	}
}

// settle blames only acknowledged messages: a send whose outcome is unknown
// may take effect at any later time.
func (o *orderCheck) settle(acked *idSet) {
	for msg := range o.late.without() {
		if !acked.has(msg) {
			continue
		}
		overtaker, known := o.overtaker[msg]
		if !known {
			o.found.message(Reordered, msg, func() string {
				return fmt.Sprintf("Message %v was read after one that its producer sent later.", msg)
			})
			continue
		}
		o.found.message(Reordered, msg, func() string {
			return fmt.Sprintf("Message %v was read after %v, which the same producer sent later to the same partition.", msg, overtaker)
		}, overtaker)
	}
}
