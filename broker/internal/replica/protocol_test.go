package replica

import (
	"slices"
	"testing"

	"github.com/brokerlab/brokerlab/broker/internal/partition"
)

// A frame that can be read says the same when it is written and read again.
func FuzzPeerFrames(f *testing.F) {
	f.Add(appendFetches(nil, 3, []fetch{{at: partition.Position{LeaderEpoch: 2, End: 9}, doubts: true}}))
	f.Add(append(appendAnswers(nil, []answer{{update: partition.Update{HighWatermark: 7, Sparse: true}, recordBytes: 2}}), 1, 2))
	f.Fuzz(func(t *testing.T, frame []byte) {
		if epoch, fetches, err := readFetches(frame, nil); err == nil {
			if _, again, err := readFetches(appendFetches(nil, epoch, fetches), nil); err != nil || !slices.Equal(again, fetches) {
				t.Errorf("%+v became %+v, %v", fetches, again, err)
			}
		}
		if answers, records, err := readAnswers(frame, nil); err == nil {
			if again, _, err := readAnswers(append(appendAnswers(nil, answers), records...), nil); err != nil || !slices.Equal(again, answers) {
				t.Errorf("%+v became %+v, %v", answers, again, err)
			}
		}
	})
}
