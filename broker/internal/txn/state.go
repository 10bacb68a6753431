// Package txn owns transactions. Machine is the pure coordinator of the
// transactional ids in one partition of __transaction_state. Service runs the
// machines, writes their markers, and lets a partition's leader ask them, on any
// node, whether a write belongs to an open transaction.
package txn

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Producer is a producer id at one epoch.
type Producer struct {
	ID    int64
	Epoch int16
}

// Nobody is what a request has when it names no producer.
var Nobody = Producer{-1, -1}

// lastEpoch is the last that a client is given. The one above is for the markers that fence it.
const lastEpoch = math.MaxInt16 - 1

// Partition names a partition of a topic.
type Partition struct {
	Topic string
	Index int32
}

func (p Partition) compare(other Partition) int {
	return cmp.Or(cmp.Compare(p.Topic, other.Topic), cmp.Compare(p.Index, other.Index))
}

// The phases of a transactional id.
const (
	empty          = kmsg.TransactionStateEmpty
	ongoing        = kmsg.TransactionStateOngoing
	prepareCommit  = kmsg.TransactionStatePrepareCommit
	prepareAbort   = kmsg.TransactionStatePrepareAbort
	completeCommit = kmsg.TransactionStateCompleteCommit
	completeAbort  = kmsg.TransactionStateCompleteAbort
)

// State is all that the log says of a transactional id.
type State struct {
	Producer Producer
	Phase    kmsg.TransactionState
	// Partitions are sorted, and never changed in place.
	Partitions    []Partition
	TimeoutMillis int32
	// StartMillis is when the last transaction began, or -1.
	StartMillis   int64
	UpdatedMillis int64

	// former is who the id's holder was until its epoch rose, for as long as it
	// may not know that. It is Nobody if the epoch rose to fence it.
	former Producer
	// nextID takes over once the markers are written, if they use up the epochs. Otherwise it is -1.
	nextID int64
	// raised says that the epoch rose as the last transaction ended.
	raised bool
}

// Ending reports whether a transaction is decided, and its markers are being written.
func (s *State) Ending() bool { return s.Phase == prepareCommit || s.Phase == prepareAbort }

// ended reports whether the last transaction was decided this way.
func (s *State) ended(commit bool) bool {
	if commit {
		return s.Phase == prepareCommit || s.Phase == completeCommit
	}
	return s.Phase == prepareAbort || s.Phase == completeAbort
}

// holder is who may begin the next transaction.
func (s *State) holder() Producer {
	if s.nextID >= 0 {
		return Producer{ID: s.nextID}
	}
	return s.Producer
}

func (s *State) has(p Partition) bool {
	_, found := slices.BinarySearchFunc(s.Partitions, p, Partition.compare)
	return found
}

// ByTopic groups the partitions.
func (s *State) ByTopic() (topics []kmsg.TxnMetadataValueTopic) {
	for _, p := range s.Partitions {
		if len(topics) == 0 || topics[len(topics)-1].Topic != p.Topic {
			topics = append(topics, kmsg.TxnMetadataValueTopic{Topic: p.Topic})
		}
		last := &topics[len(topics)-1]
		last.Partitions = append(last.Partitions, p.Index)
	}
	return topics
}

// formerEpochTag is a tagged field of our own, which Kafka's tools skip. With
// it a retry is recognised by the next coordinator too.
const formerEpochTag = 10000

// ValidID reports whether a transactional id can be stored.
func ValidID(id string) bool { return id != "" && len(id) <= math.MaxInt16 }

func encodeKey(id string) []byte { return (&kmsg.TxnMetadataKey{TransactionalID: id}).AppendTo(nil) }

func (s *State) encode() []byte {
	value := kmsg.TxnMetadataValue{
		Version: 1, ProducerID: s.Producer.ID, ProducerEpoch: s.Producer.Epoch, TimeoutMillis: s.TimeoutMillis, State: s.Phase,
		Topics: s.ByTopic(), LastUpdateTimestamp: s.UpdatedMillis, StartTimestamp: s.StartMillis,
		PreviousProducerID: s.former.ID, NextProducerID: s.nextID, NextProducerEpoch: -1,
	}
	if s.raised {
		value.ClientTransactionVersion = 2
	}
	if s.former != Nobody {
		value.UnknownTags.Set(formerEpochTag, binary.BigEndian.AppendUint16(nil, uint16(s.former.Epoch)))
	}
	return value.AppendTo(make([]byte, 0, 128))
}

func decodeState(data []byte) (State, error) {
	value := kmsg.NewTxnMetadataValue()
	if err := value.ReadFrom(data); err != nil {
		return State{}, fmt.Errorf("reading a transaction's state: %w", err)
	}
	s := State{
		Producer: Producer{value.ProducerID, value.ProducerEpoch}, Phase: value.State, TimeoutMillis: value.TimeoutMillis,
		StartMillis: value.StartTimestamp, UpdatedMillis: value.LastUpdateTimestamp,
		former: Nobody, nextID: value.NextProducerID, raised: value.ClientTransactionVersion >= 2,
	}
	value.UnknownTags.Each(func(tag uint32, field []byte) {
		if tag == formerEpochTag && len(field) == 2 {
			s.former = Producer{value.PreviousProducerID, int16(binary.BigEndian.Uint16(field))}
		}
	})
	for _, topic := range value.Topics {
		for _, index := range topic.Partitions {
			s.Partitions = append(s.Partitions, Partition{topic.Topic, index})
		}
	}
	slices.SortFunc(s.Partitions, Partition.compare)
	return s, nil
}
