package loadgen

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// isShared holds where a log or a queue has messages that are not the load's. A service's input has its probes.
func (w *Workload) isShared() bool { return w.Shared || w.Service != nil }

// isForeign goes by the run's tag alone, so that damage to the rest of a message is still found.
func (p *payloads) isForeign(d *client.Delivery) bool {
	switch {
	case !p.shared || d.Marker || d.Damaged:
		return false
	case p.inputs != nil:
		return !p.inputs.isInput(d)
	default:
		return len(d.Value) < stampBytes || binary.LittleEndian.Uint32(d.Value[tagAt:]) != p.tag
	}
}

// passOver turns other people's messages in a log into markers, which are stepped over and not recorded.
func (p *payloads) passOver(deliveries []client.Delivery) {
	for i := 0; p.shared && i < len(deliveries); i++ {
		if d := &deliveries[i]; p.isForeign(d) {
			*d = client.Delivery{At: d.At, Marker: true}
		}
	}
}

// findStarts notes where a shared log ends, which is where the run begins.
func (g *Generator) findStarts(ctx context.Context) (err error) {
	if !g.workload.isShared() || !g.workload.replays() {
		return nil
	}
	if g.starts, err = g.log.Ends(ctx); err != nil {
		return fmt.Errorf("finding where the run begins: %w", err)
	}
	g.readBack.beginAt(g.starts)
	return nil
}

// fromStarts moves positions to where the run began, and drops those of partitions that a topic does not have.
func (g *Generator) fromStarts(v *view, positions []history.Position) []history.Position {
	if g.starts == nil {
		return positions
	}
	positions = slices.DeleteFunc(positions, func(p history.Position) bool { return v.index(p) < 0 || !v.exists[v.index(p)] })
	for i, p := range positions {
		positions[i].Offset = v.next[v.index(p)].Load()
	}
	return positions
}

func (g *Generator) startsOf(topics []int32) []history.Position {
	return slices.DeleteFunc(slices.Clone(g.starts), func(p history.Position) bool { return !slices.Contains(topics, p.Topic) })
}

// place has a group begin where the run does. It refuses one that somebody left
// with messages to read, since they would never get those.
func (g *Generator) place(ctx context.Context, group string, v history.View, starts []history.Position) error {
	placer, can := g.driver.(client.Placer)
	if !can || g.coordinator == nil {
		return fmt.Errorf("%w: a group on a log that exists already", errors.ErrUnsupported)
	}
	committed, err := g.coordinator.Committed(ctx, group)
	if err != nil {
		return err
	}
	for _, c := range committed {
		i := slices.IndexFunc(starts, func(p history.Position) bool { return partitionOf(p) == partitionOf(c.Next) })
		if i >= 0 && c.Tag == 0 && c.Next.Offset != history.NoOffset && c.Next.Offset < starts[i].Offset {
			return fmt.Errorf("%w: the group %s has %d messages left to read in partition %d, from where another program committed, and this run would skip them; "+
				"give it a group of its own, or set workload.assignment to fixed", errors.ErrUnsupported, group, starts[i].Offset-c.Next.Offset, c.Next.Partition)
		}
	}
	tag := g.counts.tags.Add(1)
	if err := placer.Place(ctx, group, starts, tag); err != nil || v == history.ReadBack {
		return err
	}
	for _, p := range starts {
		g.marks.record(history.Event{Kind: history.OffsetCommit, View: v, Pos: p, Outcome: history.OK, Tag: tag})
	}
	return nil
}

// recordTrimming tells the checker what a shared log's own retention has taken.
func (g *Generator) recordTrimming(ctx context.Context) {
	log, can := g.driver.(client.SharedLog)
	if !can || !g.workload.Shared {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	began := g.clock.now()
	if starts, err := log.Starts(ctx); err == nil {
		g.recordEnds(history.StartOffset, starts, began)
	}
}

// withoutForeign acknowledges other people's messages only under pub/sub, where they are this subscriber's own copies.
func (t *taker) withoutForeign(deliveries []client.Delivery) []client.Delivery {
	if !t.g.payloads.shared {
		return deliveries
	}
	var receipts []uint64
	deliveries = slices.DeleteFunc(deliveries, func(d client.Delivery) bool {
		foreign := t.g.payloads.isForeign(&d)
		if foreign {
			receipts = append(receipts, d.Receipt)
		}
		return foreign
	})
	if len(receipts) > 0 && t.g.workload.isQueue() {
		t.g.meetStranger()
	} else if t.settler != nil {
		t.settle(history.Ack, t.settler.Ack, receipts)
	}
	return deliveries
}

// meetStranger ends the load. The message stays in hand until its consumer closes:
// handed back at once it would come again and again, until a delivery limit dropped it.
func (g *Generator) meetStranger() {
	g.intruded.Store(true)
	g.Stop()
}

const intrusion = "Somebody else's message reached the queue, so the load was stopped. That message was left in the queue, and some of this run's may be too. Give the run a queue of its own."
