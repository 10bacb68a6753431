package loadgen

import (
	"bytes"
	"iter"
	"maps"
	"math"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/envelope"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// probeProducer numbers the messages that ask whether a service is consuming. They are in no history.
const probeProducer = 999

// inputs makes a service's messages, and remembers each, since its id has no room for more than a number.
type inputs struct {
	*envelope.Inputs
	ids envelope.IDs

	mu sync.Mutex
	// sent is indexed by producer and then by sequence.
	sent [MaxClients][]input
	// unanswered counts the acknowledged inputs without an output.
	unanswered int64
	// used holds the partitions that have taken an input.
	used map[int32]bool
}

type input struct {
	due       time.Duration
	key       uint32
	partition int32
	outputs   uint16
	acked     bool
}

// Input is what became of one message that was fed to a service.
type Input struct {
	ID, Key string
	Due     time.Duration
	Outputs int
}

func (in *inputs) message(buffer []byte, id history.MessageID, keyNumber uint64) client.Message {
	var key []byte
	if keyNumber != 0 {
		key = appendKey(nil, keyNumber)
	}
	return in.Make(buffer, id.Sequence(), in.ids.Text(id), key)
}

// add takes each producer's messages in the order of their sequence.
func (in *inputs) add(id history.MessageID, keyNumber uint64, due time.Duration) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.sent[id.Producer()] = append(in.sent[id.Producer()], input{due: due, key: uint32(keyNumber)})
}

// at is nil for an id that was not sent. It needs the lock.
func (in *inputs) at(id history.MessageID) *input {
	if id.Producer() >= MaxClients || id.Sequence() >= uint64(len(in.sent[id.Producer()])) {
		return nil
	}
	return &in.sent[id.Producer()][id.Sequence()]
}

// acknowledge does nothing without a service.
func (in *inputs) acknowledge(id history.MessageID, partition int32) {
	if in == nil {
		return
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	sent := in.at(id)
	sent.partition, in.used[partition] = partition, true
	if sent.acked = true; sent.outputs == 0 {
		in.unanswered++
	}
}

// answer counts an output, and returns the input as it was before. A queue's
// own redelivery of an output says nothing of the service, and is not counted.
func (in *inputs) answer(id history.MessageID, redelivered bool) (before input, counted bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	sent := in.at(id)
	if sent == nil {
		return input{outputs: 1}, true
	} else if before = *sent; redelivered && before.outputs > 0 {
		return before, false
	}
	if sent.outputs = min(sent.outputs, math.MaxUint16-1) + 1; sent.acked && before.outputs == 0 {
		in.unanswered--
	}
	return before, true
}

func (in *inputs) owed() int64 {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.unanswered
}

// mark returns a place among the inputs, from which silentSince looks.
func (in *inputs) mark() (counts [MaxClients]int) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for producer, all := range in.sent {
		counts[producer] = len(all)
	}
	return counts
}

// silentSince counts the partitions of which no later input has been answered.
func (in *inputs) silentSince(mark *[MaxClients]int) int {
	in.mu.Lock()
	defer in.mu.Unlock()
	silent := maps.Clone(in.used)
	for producer, all := range in.sent {
		for _, sent := range all[mark[producer]:] {
			if sent.acked && sent.outputs > 0 {
				delete(silent, sent.partition)
			}
		}
	}
	return len(silent)
}

func (in *inputs) idOf(d *client.Delivery) (history.MessageID, bool) {
	found := in.ids.Find(nil, in.Place.In(d))
	if len(found) != 1 || found[0].Producer() == probeProducer {
		return 0, false
	}
	return found[0], true
}

func (in *inputs) isInput(d *client.Delivery) bool { _, is := in.idOf(d); return is }

// identify makes the message again, and compares.
func (in *inputs) identify(d *client.Delivery) (id history.MessageID, key uint32, intact bool) {
	id, _ = in.idOf(d)
	in.mu.Lock()
	defer in.mu.Unlock()
	sent := in.at(id)
	if sent == nil {
		return 0, 0, false
	}
	want := in.message(nil, id, uint64(sent.key))
	return id, sent.key, bytes.Equal(d.Value, want.Value) && bytes.Equal(d.Key, want.Key)
}

// odd yields the acknowledged inputs without an output, and any with several. The load must have ended.
func (in *inputs) odd() iter.Seq[Input] {
	return func(yield func(Input) bool) {
		for producer, all := range in.sent {
			for sequence, sent := range all {
				if sent.outputs == 1 || sent.outputs == 0 && !sent.acked {
					continue
				}
				id := history.NewMessageID(uint32(producer), uint64(sequence))
				odd := Input{ID: in.ids.Text(id), Due: sent.due, Outputs: int(sent.outputs)}
				if sent.key != 0 {
					odd.Key = string(appendKey(nil, uint64(sent.key)))
				}
				if !yield(odd) {
					return
				}
			}
		}
	}
}
