package linearizability

import "github.com/brokerlab/brokerlab/linearizability/history"

// maxSuspects bounds the late messages whose details are kept for examples.
const maxSuspects = 4096

// lanes holds the newest message that one reader has got from each producer, in
// a sequence that should keep each producer's order.
type lanes = table[uint32, history.MessageID]

type topicKey struct {
	topic int32
	key   uint32
}

type processPartition struct {
	partition partitionID
	process   uint32
}

// orderCheck goes by the order of reading, and never by offsets.
//
// Order per key follows from two facts that it checks: each producer's messages
// to a partition are in order, and a key's messages share one partition.
type orderCheck struct {
	found *findings

	log table[processPartition, lanes]
	// late were read after a message that was sent after them.
	late      idSet
	overtaker map[history.MessageID]history.MessageID

	keyHomes map[topicKey]keyHome
	// astray are in another partition than others with their key.
	astray idSet
}

type keyHome struct {
	partition int32
	first     history.MessageID
}

func newOrderCheck(found *findings) *orderCheck {
	return &orderCheck{found: found, overtaker: map[history.MessageID]history.MessageID{}, keyHomes: map[topicKey]keyHome{}}
}

// readBack takes the read-back's first sight of a message. Repeats are
// duplicates and not reordering.
func (o *orderCheck) readBack(process uint32, e *history.Event) {
	lanes, _ := o.log.at(processPartition{partitionOf(e.Pos), process})
	o.next(lanes, e.Msg)
}

func (o *orderCheck) next(lanes *lanes, msg history.MessageID) {
	if newest, _ := lanes.at(msg.Producer()); msg >= *newest {
		*newest = msg
	} else if o.late.add(msg) && len(o.overtaker) < maxSuspects {
		o.overtaker[msg] = *newest
	}
}

func (o *orderCheck) checkKey(e *history.Event) {
	key := topicKey{e.Pos.Topic, e.Key}
	home, known := o.keyHomes[key]
	if !known {
		o.keyHomes[key] = keyHome{e.Pos.Partition, e.Msg}
	} else if home.partition != e.Pos.Partition {
		o.astray.add(e.Msg)
		o.found.message(Reordered, e.Msg, func() string {
			return o.found.say("Messages %v and %v have one key but are in partitions %d and %d, so nothing keeps them in order.",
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
				return o.found.say("Message %v came after one that its producer sent later.", msg)
			})
			continue
		}
		o.found.message(Reordered, msg, func() string {
			return o.found.say("Message %v came after %v, which the same producer sent later to the same partition or key.", msg, overtaker)
		}, overtaker)
	}
}
