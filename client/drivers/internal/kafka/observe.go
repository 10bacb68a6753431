package kafka

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/retry"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// traffic is what the producers and consumers noticed.
type traffic struct {
	rawBytes, compressedBytes atomic.Int64
	resent, failedOver        atomic.Bool
}

var _ interface {
	kgo.HookProduceBatchWritten
	kgo.Logger
} = (*traffic)(nil)

func (t *traffic) OnProduceBatchWritten(_ kgo.BrokerMetadata, _ string, _ int32, m kgo.ProduceBatchMetrics) {
	t.rawBytes.Add(int64(m.UncompressedBytes))
	t.compressedBytes.Add(int64(m.CompressedBytes))
}

func (t *traffic) Level() kgo.LogLevel { return kgo.LogLevelDebug }

// Log is the only place where the library tells of every batch that it sends
// again. A test pins the text.
func (t *traffic) Log(_ kgo.LogLevel, message string, fields ...any) {
	if message != "rewinding produce sequence to resend pending batches" {
		return
	}
	// It also rewinds by nothing, whenever it learns of a partition.
	from, to := slices.Index(fields, "rewind_from"), slices.Index(fields, "rewind_to")
	if from >= 0 && to >= 0 && fields[from+1] != fields[to+1] {
		t.resent.Store(true)
	}
}

// Observe returns what it knows even when it cannot reach the cluster.
func (d *driver) Observe(ctx context.Context) (client.Observations, error) {
	o := client.Observations{RawBytes: d.traffic.rawBytes.Load(), CompressedBytes: d.traffic.compressedBytes.Load()}
	o.Throttled, o.Throttles = d.throttling.total(time.Now())
	if d.traffic.resent.Load() {
		o.Faults = append(o.Faults, history.Resend)
	}
	epochs, err := d.leaderEpochs(ctx)
	for partition, epoch := range epochs {
		d.sawEpoch(partition, epoch)
	}
	if d.traffic.failedOver.Load() {
		o.Faults = append(o.Faults, history.Failover)
	}
	return o, err
}

// sawEpoch takes epochs from records too, since the cluster may be gone by the
// end. A rise from an epoch that was not known proves nothing.
func (d *driver) sawEpoch(partition history.Position, epoch int32) {
	if first, known := d.epochs[partition]; known && first >= 0 && epoch > first {
		d.traffic.failedOver.Store(true)
	}
}

// noteFirstEpochs asks again while the node that answers has not heard of the topics.
func (d *driver) noteFirstEpochs(ctx context.Context) error {
	return retry.Until(ctx, retryPause, func() (err error) {
		d.epochs, err = d.leaderEpochs(ctx)
		if want := len(d.partitions()); err == nil && len(d.epochs) < want {
			err = fmt.Errorf("the cluster lists %d of the %d new partitions", len(d.epochs), want)
		}
		return err
	})
}

func (d *driver) leaderEpochs(ctx context.Context) (map[history.Position]int32, error) {
	// This goes around the library's cache of metadata.
	request := kmsg.NewPtrMetadataRequest()
	for _, topic := range d.spec.Destinations {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
	}
	reply, err := request.RequestWith(ctx, d.conn)
	if err != nil {
		return nil, fmt.Errorf("reading leader epochs: %w", err)
	}
	epochs := map[history.Position]int32{}
	for _, topic := range reply.Topics {
		if topic.Topic == nil {
			continue
		}
		for _, p := range topic.Partitions {
			epochs[history.Position{Topic: d.topics[*topic.Topic], Partition: p.Partition}] = p.LeaderEpoch
		}
	}
	return epochs, nil
}
