package scenario

import (
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"

	"github.com/brokerlab/brokerlab/ci/scenario/internal/spec"
	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/badinput"
	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/loadgen"
)

const (
	minSegmentBytes = 1 << 20
	maxSegmentBytes = 1 << 30
	// segmentsPerLog keeps the newest segments, which cannot be trimmed, to a small part of the limit.
	segmentsPerLog = 8
	// recordOverheadBytes is more than a broker stores beside a message that is alone in its batch.
	recordOverheadBytes = 128
)

func workloadOf(s spec.Scenario) (loadgen.Workload, error) {
	w := s.Workload
	load := loadgen.Workload{
		Topics: w.Topics, Partitions: w.Partitions, Producers: w.Producers, Subscriptions: w.Subscriptions, Consumers: w.Consumers,
		Rate: w.Rate, Warmup: w.Warmup, Duration: w.Duration, Drain: w.Drain,
		SizeBytes: w.SizeBytes, Compressibility: w.Compressibility,
		Keys: w.Keys, RandomKeys: w.KeyOrder == "random", Seed: s.Seed, BufferBytes: w.BufferBytes,
	}
	if w.PayloadFile == "" {
		return load, nil
	}
	var err error
	if load.Payload, err = os.ReadFile(w.PayloadFile); err != nil {
		return load, badinput.Mark(fmt.Errorf("reading the payload: %w", err))
	}
	return load, nil
}

// clientSpecOf names every destination under the run's own prefix.
func clientSpecOf(s spec.Scenario, load loadgen.Workload, prefix string, roomBytes int64) client.Spec {
	w := s.Workload
	c := client.Spec{
		Pattern: client.Pattern(w.Pattern), Partitions: w.Partitions, Replicas: w.Replicas,
		Settings: map[string]string{}, MaxMessageBytes: load.MaxMessageBytes(),
		Acks: client.Acks(w.Acks), Idempotence: w.Idempotence, Compression: client.Compression(w.Compression),
		Partitioner: client.Partitioner(w.Partitioner), Linger: w.Linger, BatchBytes: w.BatchBytes, FetchBytes: w.FetchBytes,
	}
	for i := range w.Topics {
		c.Destinations = append(c.Destinations, fmt.Sprintf("%s-%d", prefix, i))
	}
	if bytes, needed := segmentBytesFor(s, roomBytes); needed {
		c.Settings["segment.bytes"] = strconv.FormatInt(bytes, 10)
	}
	maps.Copy(c.Settings, w.TopicSettings)
	return c
}

// segmentBytesFor shrinks the segments of a run that may reach its data limit or
// fill the disk, since a broker frees its disk a whole segment at a time.
func segmentBytesFor(s spec.Scenario, roomBytes int64) (bytes int64, needed bool) {
	w, t := s.Workload, s.Target
	if t.URL != "" || t.Settings["log.segment.bytes"] != "" || t.Settings["segment.bytes"] != "" {
		return 0, false
	}
	replicas := w.Replicas
	if replicas == 0 {
		replicas = min(3, max(1, t.Nodes))
	}
	written := math.Inf(1)
	if w.Rate > 0 {
		written = w.Rate * (w.Warmup + w.Duration).Seconds() * float64((w.SizeBytes+recordOverheadBytes)*replicas)
	}
	limit := min(t.DataLimitBytes, roomBytes)
	bytes = limit / int64(segmentsPerLog*w.Topics*w.Partitions*replicas)
	return max(min(bytes, maxSegmentBytes), minSegmentBytes, 2*int64(w.BatchBytes)), written > float64(limit/2)
}

// tighten adds to a promise what the user requires.
func tighten(p history.Promise, required []spec.Requirement) history.Promise {
	p.Text = slices.Clone(p.Text)
	for _, r := range required {
		var what string
		switch r {
		case spec.NoLoss:
			p.NoLoss, what = history.Guarantee{}, "no message is lost"
		case spec.NoDuplicates:
			p.NoDuplicates, what = history.Guarantee{}, "no message is duplicated"
		case spec.Order:
			p.Order, what = history.Guarantee{}, "no message is reordered"
		}
		p.Text = append(p.Text, fmt.Sprintf("This run also requires that %s, whatever happens.", what))
	}
	return p
}
