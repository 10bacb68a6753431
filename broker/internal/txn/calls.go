package txn

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
)

// A call between nodes begins with its kind, and ends with as many partitions
// as there are bytes for. Its reply is a Kafka error code for each of them.
const (
	enrollCall = 1
	markCall   = 2
)

var errMalformed = errors.New("a malformed message about a transaction")

func appendPartition(buf []byte, p Partition) []byte {
	return kbin.AppendInt32(kbin.AppendCompactString(buf, p.Topic), p.Index)
}

func readPartition(r *kbin.Reader) Partition { return Partition{r.CompactString(), r.Int32()} }

func (req *Enrollment) encode() []byte {
	buf := kbin.AppendCompactString(append(make([]byte, 0, 128), enrollCall), req.TransactionalID)
	buf = kbin.AppendBool(kbin.AppendInt16(kbin.AppendInt64(buf, req.ProducerID), req.ProducerEpoch), req.Add)
	buf = kbin.AppendInt32(buf, req.latestEpoch)
	for _, p := range req.Partitions {
		buf = appendPartition(buf, p)
	}
	return buf
}

func (m *marking) encode() []byte {
	buf := kbin.AppendInt16(kbin.AppendInt64(append(make([]byte, 0, 128), markCall), m.marker.ProducerID), m.marker.ProducerEpoch)
	buf = kbin.AppendBool(kbin.AppendBool(kbin.AppendInt32(buf, m.marker.CoordinatorEpoch), m.marker.Commit), m.raised)
	buf = kbin.AppendInt32(kbin.AppendUuid(buf, m.from.Topic), m.from.Index)
	for _, to := range m.targets {
		buf = kbin.AppendInt32(kbin.AppendUuid(appendPartition(buf, to.Partition), to.topicID), to.leaderEpoch)
	}
	return buf
}

// decodeCall returns exactly one of its results.
func decodeCall(request []byte) (enrollment *Enrollment, m *marking, err error) {
	r := &kbin.Reader{Src: request}
	switch r.Int8() {
	case enrollCall:
		enrollment = &Enrollment{TransactionalID: r.CompactString(), ProducerID: r.Int64(), ProducerEpoch: r.Int16(), Add: r.Bool(), latestEpoch: r.Int32()}
		for r.Ok() && len(r.Src) > 0 {
			enrollment.Partitions = append(enrollment.Partitions, readPartition(r))
		}
	case markCall:
		m = &marking{
			marker: batch.Marker{ProducerID: r.Int64(), ProducerEpoch: r.Int16(), CoordinatorEpoch: r.Int32(), Commit: r.Bool()}, raised: r.Bool(),
			from: controller.PartitionID{Topic: r.Uuid(), Index: r.Int32()},
		}
		for r.Ok() && len(r.Src) > 0 {
			m.targets = append(m.targets, target{readPartition(r), r.Uuid(), r.Int32()})
		}
	}
	if !r.Ok() || enrollment == nil && m == nil {
		return nil, nil, errMalformed
	}
	return enrollment, m, nil
}

func encodeOutcomes(errs []error) []byte {
	buf := make([]byte, 0, 2*len(errs))
	for _, err := range errs {
		buf = kbin.AppendInt16(buf, refusal.Code(err))
	}
	return buf
}

func decodeOutcomes(reply []byte, partitions int) []error {
	if len(reply) != 2*partitions {
		return slices.Repeat([]error{errMalformed}, partitions)
	}
	errs := make([]error, partitions)
	for i := range errs {
		errs[i] = kerr.ErrorForCode(int16(binary.BigEndian.Uint16(reply[2*i:])))
	}
	return errs
}
