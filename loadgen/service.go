package loadgen

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/envelope"
	"github.com/brokerlab/brokerlab/internal/retry"
	"github.com/brokerlab/brokerlab/internal/units"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// A service's destinations, and its view in the history.
const (
	serviceInput, serviceOutput int32        = 0, 1
	serviceView                 history.View = 1
)

// repeatQuiet is how long a service that has answered everything is watched for repeats.
const repeatQuiet = time.Second

// Service is somebody's program, which takes the consumers' place. It reads the first
// destination and writes to the second, or to a file. Only its outputs are seen.
type Service struct {
	Inputs *envelope.Inputs
	// Output is where an output has its input's id. In OutputFile, if that is set, it is anywhere in a line.
	Output     envelope.Place
	OutputFile string
	// Group is the consumer group or subscription that it was told to use, and
	// PlaceGroup has that begin at the end of the input.
	Group      string
	PlaceGroup bool
	// Launch is called once the output is watched. Every partition of the input must then be answered within StartTimeout.
	Launch       func(context.Context) error
	StartTimeout time.Duration
	// Session is how long an instance that has died may keep its share of the input.
	Session time.Duration
	// ForbidsRepeats has the run wait until the service has settled all its input, and not only answered it.
	ForbidsRepeats bool
}

// Served is what a Service did with its inputs.
type Served struct {
	// Outputs counts those with an id of this run, and Unidentified the others.
	Outputs, Unidentified int64
	// ScatteredKeys counts the keys whose outputs went to several partitions, between which there is no order.
	ScatteredKeys int64
	// Odd yields the inputs that gave no output, or several.
	Odd iter.Seq[Input]
	// Name returns the id by which the service knew a message.
	Name func(history.MessageID) string
}

// service is the generator's side of a Service.
type service struct {
	*Service
	g        *Generator
	inputs   *inputs
	outputs  *outputs
	watching group
	// doubt says why its work did not end, if it did not.
	doubt string
}

func (g *Generator) addService(ctx context.Context) error {
	s := &service{Service: g.workload.Service, g: g, inputs: g.payloads.inputs}
	s.outputs = newOutputs(g)
	g.service, g.timeline.backlogs = s, append(g.timeline.backlogs, backlog{written: g.written, delivered: s.outputs.delivered})
	if s.PlaceGroup {
		if err := g.place(ctx, s.Group, history.ReadBack, g.startsOf([]int32{serviceInput})); err != nil {
			return err
		}
	}
	if err := s.watch(ctx); err != nil {
		return err
	}
	if err := s.Launch(ctx); err != nil {
		return err
	}
	return s.awaitConsuming(ctx)
}

func (s *service) watch(ctx context.Context) error {
	if s.OutputFile != "" {
		return s.outputs.follow(&s.watching, s.OutputFile)
	}
	from := []history.Position{{Topic: serviceOutput}}
	if s.g.starts != nil {
		from = s.g.startsOf([]int32{serviceOutput})
	}
	consumer, err := s.g.driver.Consumer(ctx, client.Subscription{Name: s.Group, From: from, Isolation: client.ReadCommitted})
	if err != nil {
		return fmt.Errorf("reading the application's output: %w", err)
	}
	s.watching.start(func(ctx context.Context) { s.outputs.read(ctx, consumer) })
	return nil
}

// close does nothing without a service.
func (s *service) close() {
	if s != nil {
		s.watching.stop()
	}
}

// AwaitOutputs waits until the Service has answered, from each partition, an input that is yet to be sent.
func (g *Generator) AwaitOutputs(ctx context.Context) error {
	const every = 50 * time.Millisecond
	for mark := g.service.inputs.mark(); ; {
		silent := g.service.inputs.silentSince(&mark)
		if silent == 0 {
			return nil
		} else if !retry.Pause(ctx, every) {
			return fmt.Errorf("%w: the application answers nothing from %d partitions", context.Cause(ctx), silent)
		}
	}
}

// progress is how far a service is known to be with its input.
type progress uint8

const (
	untold progress = iota
	behind
	finished
)

// quietNeeded is how long the outputs must stand still before the wait ends.
func (s *service) quietNeeded(owed int64, p progress) time.Duration {
	switch drain := s.g.workload.Drain; {
	case owed == 0 && (p != behind || !s.ForbidsRepeats):
		return min(repeatQuiet, drain)
	case p == finished:
		return drain
	default:
		return drain + s.Session
	}
}

// drain waits until every input has an output, or the service has no more to give.
func (s *service) drain(ctx context.Context) {
	defer s.close()
	var p progress
	var ends []history.Position
	// A service that repeats itself for ever must not hold the run open.
	most := 10 * s.g.meter.tally().sent
	outputs := func() int64 { return min(s.outputs.identified.Load(), most) - s.inputs.owed() }
	await(ctx, s.g.workload.Drain+s.Session, outputs, func(still time.Duration) bool {
		if still < min(repeatQuiet, s.g.workload.Drain) {
			return false
		}
		p = s.progress(ctx, &ends)
		return still >= s.quietNeeded(s.inputs.owed(), p) || !retry.Pause(ctx, probeEvery)
	})
	switch owed := s.inputs.owed(); {
	case ctx.Err() != nil:
	case owed > 0 && p == behind:
		s.doubt = fmt.Sprintf("The application stopped consuming: %s inputs have no output, it has not settled them all, and it gave nothing for %v. If it is only slow to recover, raise workload.drain.",
			units.FormatCount(owed), s.quietNeeded(owed, p))
	case owed > 0 && !s.outputs.isComplete(ctx):
		s.doubt = "The application's output could not be read to its end."
	default:
		s.g.marks.record(history.Event{Kind: history.CaughtUp, At: s.g.clock.now(), View: serviceView})
	}
}

// progress keeps the ends that it first finds, since others may go on writing.
func (s *service) progress(ctx context.Context, ends *[]history.Position) progress {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	g := s.g
	if g.workload.isQueue() {
		// A driver says 1 where there may be messages that it cannot count.
		switch depth, err := g.queues.Depth(ctx, s.Group); {
		case err != nil || depth > 1:
			return behind
		case depth == 1:
			return untold
		}
		return finished
	} else if g.coordinator == nil {
		return untold
	}
	committed, err := g.coordinator.Committed(ctx, s.Group)
	if err == nil && *ends == nil {
		*ends, err = g.log.Ends(ctx)
	}
	if err != nil {
		return behind
	}
	return progressOf(committed, g.starts, *ends)
}

// progressOf takes all three in one order. A group that has committed nothing may not be the one that the service uses.
func progressOf(committed []client.Committed, starts, ends []history.Position) progress {
	used, lags := false, false
	for i, c := range committed {
		if c.Next.Topic == serviceInput && i < min(len(starts), len(ends)) {
			used = used || c.Next.Offset > starts[i].Offset
			lags = lags || max(c.Next.Offset, starts[i].Offset) < ends[i].Offset
		}
	}
	switch {
	case !used:
		return untold
	case lags:
		return behind
	default:
		return finished
	}
}

func (g *Generator) finishService(ctx context.Context) (m *Measurements) {
	s := g.service
	if s.drain(ctx); g.workload.replays() {
		m = g.finishLog(ctx)
	} else {
		g.mishaps.stop()
		g.sampling.stop()
		m = g.measurements(g.observe(ctx, s.doubt == ""))
		m.Troubles = g.troubles()
	}
	m.Ownership = nil
	m.Served = &Served{
		Outputs: s.outputs.identified.Load(), Unidentified: s.outputs.unidentified.Load(), ScatteredKeys: s.outputs.scattered,
		Odd: s.inputs.odd(), Name: s.inputs.ids.Text,
	}
	if s.doubt != "" {
		m.Doubts = append(m.Doubts, s.doubt)
	}
	if err := s.outputs.lastErr.Load(); err != nil {
		m.Troubles = append(m.Troubles, fmt.Sprintf("The reader of the application's output met an error: %v.", *err))
	}
	return m
}
