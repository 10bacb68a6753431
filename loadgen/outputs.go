package loadgen

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/envelope"
	"github.com/brokerlab/brokerlab/internal/retry"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

const (
	// maxLineBytes is how much of a line in a file of outputs is searched.
	maxLineBytes = 1 << 20
	tailEvery    = time.Millisecond
	// scatteredKey stands for the partition of a key whose outputs are in several.
	scatteredKey = -1
)

// outputs turns what a service writes into the effects of its inputs.
type outputs struct {
	g         *Generator
	inputs    *inputs
	delivered *dueCounts

	identified, unidentified atomic.Int64
	lastErr                  atomic.Pointer[error]

	// The reading goroutine alone uses these. Each partition is a process of the
	// history, since order can be seen only within one.
	processes map[int32]*history.Process
	homes     map[uint32]int32
	scattered int64
	found     []history.MessageID
	dues      []time.Duration

	mu sync.Mutex
	// probed holds the sequence numbers of the probes that were answered.
	probed map[uint64]bool
}

func newOutputs(g *Generator) *outputs {
	return &outputs{
		g: g, inputs: g.payloads.inputs, delivered: newDueCounts(&g.workload),
		processes: map[int32]*history.Process{}, homes: map[uint32]int32{}, probed: map[uint64]bool{},
	}
}

// read closes the consumer. From a shared queue it takes only this run's outputs.
func (o *outputs) read(ctx context.Context, consumer client.Consumer) {
	defer consumer.Close()
	deliveries, place := make([]client.Delivery, receiveBatch), o.g.workload.Service.Output
	settler, settles := consumer.(client.Settler)
	var receipts []uint64
	for ctx.Err() == nil {
		n, err := consumer.Receive(ctx, deliveries)
		receipts = receipts[:0]
		for i := range deliveries[:n] {
			if d := &deliveries[i]; o.take(d, place) || !o.g.workload.Shared {
				receipts = append(receipts, d.Receipt)
			} else if settles {
				o.g.meetStranger()
			}
		}
		if settles && len(receipts) > 0 && err == nil {
			err = settler.Ack(ctx, receipts)
		}
		if err != nil && ctx.Err() == nil {
			o.lastErr.Store(new(err))
			retry.Pause(ctx, errorPause)
		}
	}
}

// follow makes the file, and reads each line as it is completed.
func (o *outputs) follow(watching *group, path string) error {
	file, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return fmt.Errorf("making the file for the application's output: %w", err)
	}
	watching.start(func(ctx context.Context) {
		defer func() { _ = file.Close() }()
		var line []byte
		for lines := bufio.NewReader(file); ctx.Err() == nil; {
			part, err := lines.ReadSlice('\n')
			line = append(line, part[:min(len(part), maxLineBytes-len(line))]...)
			switch {
			case err == nil:
				o.take(&client.Delivery{Value: line, At: history.Position{Offset: history.NoOffset}}, envelope.Place{Part: envelope.Value})
				line = line[:0]
			case errors.Is(err, io.EOF):
				retry.Pause(ctx, tailEvery)
			case !errors.Is(err, bufio.ErrBufferFull):
				o.lastErr.Store(new(err))
				return
			}
		}
	})
	return nil
}

// take reports whether the output is this run's. One with several ids is the effect of each.
func (o *outputs) take(d *client.Delivery, place envelope.Place) (identified bool) {
	if o.found = o.inputs.ids.Find(o.found[:0], place.In(d)); len(o.found) == 0 {
		o.unidentified.Add(1)
		return false
	}
	now := o.g.clock.now()
	o.dues = o.dues[:0]
	for _, id := range o.found {
		if id.Producer() == probeProducer {
			o.noteProbe(id.Sequence())
			continue
		}
		before, counted := o.inputs.answer(id, d.Redeliveries > 0)
		if !counted {
			continue
		}
		if o.identified.Add(1); before.outputs == 0 {
			o.dues = append(o.dues, before.due)
		}
		o.noteHome(before.key, d.At.Partition)
		o.processOf(d.At.Partition).Record(&history.Event{Kind: history.Processed, At: now, View: serviceView, Msg: id, Key: before.key, Outcome: history.OK})
	}
	o.g.meter.shard(len(o.g.senders)).received(o.dues, now)
	o.delivered.add(o.dues)
	return true
}

func (o *outputs) processOf(partition int32) *history.Process {
	if o.processes[partition] == nil {
		name := "the output"
		if o.g.workload.Partitions > 1 && o.g.workload.Service.OutputFile == "" {
			name = fmt.Sprintf("partition %d of the output", partition)
		}
		o.processes[partition] = o.g.history.NewNamedProcess(name)
	}
	return o.processes[partition]
}

func (o *outputs) noteHome(key uint32, partition int32) {
	switch home, known := o.homes[key]; {
	case key == 0 || home == scatteredKey:
	case !known:
		o.homes[key] = partition
	case home != partition:
		o.homes[key] = scatteredKey
		o.scattered++
	}
}

func (o *outputs) noteProbe(sequence uint64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.probed) < maxProbes {
		o.probed[sequence] = true
	}
}

func (o *outputs) answeredAny(probes []uint64) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.ContainsFunc(probes, func(sequence uint64) bool { return o.probed[sequence] })
}

// isComplete keeps an output that cannot be reached from passing for one that was never written.
func (o *outputs) isComplete(ctx context.Context) bool {
	if o.g.workload.Service.OutputFile != "" {
		return o.lastErr.Load() == nil
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	if !o.g.workload.replays() {
		_, err := o.g.driver.Observe(ctx)
		return err == nil
	}
	_, err := o.g.log.Ends(ctx)
	return err == nil
}
