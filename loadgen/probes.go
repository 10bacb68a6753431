package loadgen

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/retry"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

const (
	// The pause between rounds of probes doubles, so that a slow start is not met by a heap of them.
	firstProbePause, longestProbePause = 250 * time.Millisecond, 4 * time.Second
	maxProbes                          = 1 << 20
)

// errNotConsuming is wrapped by the error of a Service that gave no output in time.
var errNotConsuming = errors.New("the application never started consuming")

// prober asks a service whether it reads every partition that the load will use.
// One that begins at the end of a log would otherwise seem to lose the first inputs.
type prober struct {
	*service
	producer client.Producer
	landed   chan landing
	sent     uint64
	// probes holds the sequence numbers that went to each partition, and keys one key that leads there.
	probes map[int32][]uint64
	keys   map[int32]uint64
}

type landing struct {
	partition int32
	err       error
}

func (s *service) awaitConsuming(ctx context.Context) (err error) {
	p := &prober{service: s, landed: make(chan landing, 1), probes: map[int32][]uint64{}, keys: map[int32]uint64{}}
	if p.producer, err = s.g.driver.Producer(ctx, func(_ uint32, at history.Position, _ history.Outcome, err error) {
		p.landed <- landing{at.Partition, err}
	}); err != nil {
		return err
	}
	defer p.producer.Close()
	waiting, cancel := context.WithTimeout(ctx, s.StartTimeout)
	defer cancel()
	for pause := firstProbePause; err == nil; pause = min(2*pause, longestProbePause) {
		if err = p.round(waiting); err != nil {
			break
		}
		never := func() int64 { return 0 }
		if await(waiting, pause, never, func(time.Duration) bool { return len(p.silent()) == 0 }) {
			return nil
		}
		err = waiting.Err()
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case waiting.Err() == nil:
		return err
	}
	return p.explain()
}

func (p *prober) silent() (partitions []int32) {
	for partition, probes := range p.probes {
		if !p.outputs.answeredAny(probes) {
			partitions = append(partitions, partition)
		}
	}
	return partitions
}

// round first finds the partitions, and afterwards asks again those that are silent.
func (p *prober) round(ctx context.Context) error {
	w := &p.g.workload
	if w.Keys > 0 && p.sent > 0 {
		for _, partition := range p.silent() {
			if _, err := p.send(ctx, p.keys[partition]); err != nil {
				return err
			}
		}
		return nil
	}
	// Without keys they fall in turn or at random, and a few times as many reach them all.
	reached := map[int32]bool{}
	for n := 0; n < min(cmp.Or(w.Keys, 8*w.Partitions), 64*w.Partitions) && len(reached) < w.Partitions; n++ {
		partition, err := p.send(ctx, uint64(min(n+1, w.Keys)))
		if err != nil {
			return err
		}
		reached[partition] = true
	}
	return nil
}

func (p *prober) send(ctx context.Context, key uint64) (partition int32, err error) {
	m := p.inputs.message(nil, history.NewMessageID(probeProducer, p.sent), key)
	if !p.g.budget.spend(len(m.Key) + len(m.Value)) {
		return 0, errors.New("the ceiling on bytes was reached before the application answered")
	}
	if rate := p.g.workload.Ceiling.Rate; rate > 0 {
		retry.Pause(ctx, time.Duration(float64(time.Second)/rate))
	}
	p.producer.Send(0, m)
	select {
	case l := <-p.landed:
		if l.err != nil {
			return 0, fmt.Errorf("sending to the application's input: %w", l.err)
		}
		p.probes[l.partition], p.keys[l.partition] = append(p.probes[l.partition], p.sent), key
		p.sent++
		return l.partition, nil
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

func (p *prober) explain() error {
	silent, unidentified := len(p.silent()), p.outputs.unidentified.Load()
	switch {
	case silent < len(p.probes):
		return fmt.Errorf("%w from %d of its %d partitions, within %v", errNotConsuming, silent, len(p.probes), p.StartTimeout)
	case unidentified > 0 && p.OutputFile != "":
		return fmt.Errorf("the application wrote %d lines within %v, and none has an input's id", unidentified, p.StartTimeout)
	case unidentified > 0:
		return fmt.Errorf("the application's output got %d messages within %v, and none has an input's id in %s; carry the id through, or set application.output_id",
			unidentified, p.StartTimeout, p.Output)
	}
	return fmt.Errorf("%w: %d inputs gave no output within %v", errNotConsuming, p.sent, p.StartTimeout)
}
