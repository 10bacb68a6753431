package replica

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/partition"
)

// A follower's frame is its broker epoch and a list of fetches. A leader's is a
// list of answers, and then their records. A fetch stands until it is answered
// with something that moves the follower, so idle partitions cost nothing. Empty
// lists show that the connection works.
const (
	maxFetchFrameBytes = 64 * controller.MaxPartitions
	// An answer has at least one batch, and a batch may be as large as a request.
	maxAnswerFrameBytes = 1<<31 - 1

	// forget, as a fetch's leader epoch, withdraws the partition.
	forget = -1
)

var errMalformed = errors.New("a malformed frame")

type fetch struct {
	id controller.PartitionID
	at partition.Position
	// doubts says that the records last sent for this position were damaged.
	doubts bool
}

type answer struct {
	id          controller.PartitionID
	update      partition.Update
	recordBytes int32
}

func (f *fetch) appendTo(b []byte) []byte {
	b = append(b, f.id.Topic[:]...)
	b = kbin.AppendInt32(b, f.id.Index)
	b = kbin.AppendInt32(b, f.at.LeaderEpoch)
	b = kbin.AppendInt32(b, f.at.LastEpoch)
	b = kbin.AppendInt64(b, f.at.Start)
	return kbin.AppendInt64(b, f.at.End)
}

func readFetch(r *kbin.Reader) fetch {
	return fetch{
		id: controller.PartitionID{Topic: r.Uuid(), Index: r.Int32()},
		at: partition.Position{LeaderEpoch: r.Int32(), LastEpoch: r.Int32(), Start: r.Int64(), End: r.Int64()},
	}
}

func appendFetches(b []byte, brokerEpoch int64, fetches []fetch) []byte {
	b = kbin.AppendArrayLen(kbin.AppendInt64(b, brokerEpoch), len(fetches))
	for i := range fetches {
		b = kbin.AppendBool(fetches[i].appendTo(b), fetches[i].doubts)
	}
	return b
}

func readFetches(frame []byte, into []fetch) (brokerEpoch int64, fetches []fetch, err error) {
	r := kbin.Reader{Src: frame}
	brokerEpoch, fetches = r.Int64(), into[:0]
	for n := r.ArrayLen(); n > 0 && r.Ok(); n-- {
		f := readFetch(&r)
		f.doubts = r.Bool()
		fetches = append(fetches, f)
	}
	if !r.Ok() || len(r.Src) > 0 {
		return 0, nil, errMalformed
	}
	return brokerEpoch, fetches, nil
}

func appendAnswers(b []byte, answers []answer) []byte {
	b = kbin.AppendArrayLen(b, len(answers))
	for i := range answers {
		a, u := &answers[i], &answers[i].update
		b = (&fetch{id: a.id, at: u.To}).appendTo(b)
		b = kbin.AppendInt64(b, u.Start)
		b = kbin.AppendInt64(b, u.HighWatermark)
		b = kbin.AppendInt64(b, u.CopiedTo)
		b = kbin.AppendBool(b, u.Sparse)
		b = kbin.AppendBool(b, u.Diverged)
		b = kbin.AppendInt32(b, u.DivergedEpoch)
		b = kbin.AppendInt64(b, u.DivergedEnd)
		b = kbin.AppendInt32(b, a.recordBytes)
	}
	return b
}

// readAnswers returns the answers' records end to end.
func readAnswers(frame []byte, into []answer) (answers []answer, records []byte, err error) {
	r, total := kbin.Reader{Src: frame}, int64(0)
	answers = into[:0]
	for n := r.ArrayLen(); n > 0 && r.Ok(); n-- {
		f := readFetch(&r)
		a := answer{f.id, partition.Update{
			To: f.at, Start: r.Int64(), HighWatermark: r.Int64(), CopiedTo: r.Int64(), Sparse: r.Bool(),
			Diverged: r.Bool(), DivergedEpoch: r.Int32(), DivergedEnd: r.Int64(),
		}, r.Int32()}
		if a.recordBytes < 0 {
			return nil, nil, errMalformed
		}
		answers, total = append(answers, a), total+int64(a.recordBytes)
	}
	if !r.Ok() || int64(len(r.Src)) != total {
		return nil, nil, errMalformed
	}
	return answers, r.Src, nil
}
