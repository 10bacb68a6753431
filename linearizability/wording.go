package linearizability

import (
	"fmt"
	"time"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// wording puts a history's numbers and events into words.
type wording struct {
	header *history.Header
	names  *history.Names
}

// processID tells say that a number is a process.
type processID uint32

// say is fmt.Sprintf, with the history's own names for what it numbers.
func (w wording) say(format string, args ...any) string {
	named := make([]any, len(args))
	for i, arg := range args {
		switch arg := arg.(type) {
		case history.MessageID:
			named[i] = w.names.Message(arg)
		case history.TxnID:
			named[i] = w.names.Txn(arg)
		case processID:
			named[i] = w.names.Process(uint32(arg))
		case history.View:
			named[i] = w.view(arg)
		case history.Position:
			named[i] = w.place(arg)
		case partitionID:
			named[i] = w.place(history.Position{Topic: arg.topic, Partition: arg.partition, Offset: history.NoOffset})
		default:
			named[i] = arg
		}
	}
	return fmt.Sprintf(format, named...)
}

func (w wording) view(v history.View) string {
	if spec := w.header.Spec(v); spec.Name == history.Application {
		return spec.Name
	} else if spec.Name != "" {
		return "subscription " + spec.Name
	}
	return v.String()
}

func (w wording) place(p history.Position) string {
	s := fmt.Sprintf("partition %d", p.Partition)
	if p.Offset != history.NoOffset {
		s += fmt.Sprintf(" offset %d", p.Offset)
	}
	if topics := w.header.Topics; len(topics) > 1 && p.Topic >= 0 && int(p.Topic) < len(topics) {
		s += " of " + topics[p.Topic]
	}
	return s
}

func seconds(d time.Duration) string {
	return fmt.Sprintf("%d.%06d s", d/time.Second, (d % time.Second).Abs().Microseconds())
}

func offsetText(offset int64) string {
	if offset == history.NoOffset {
		return "no offset"
	}
	return fmt.Sprintf("offset %d", offset)
}

// event describes an event in a line of evidence.
func (w wording) event(r *recorded) string {
	text := seconds(r.At) + "  " + w.action(r)
	if r.Txn != 0 && (r.Kind < history.TxnInit || r.Kind > history.TxnEnd) {
		text += w.say(", in transaction %v", r.Txn)
	}
	if r.Began != 0 && r.Began != r.At && r.Kind != history.Complete {
		text += " (asked at " + seconds(r.Began) + ")"
	}
	return text
}

func (w wording) action(r *recorded) string {
	who, partition := processID(r.process), partitionOf(r.Pos)
	switch r.Kind {
	case history.Send:
		return w.say("%v sent", r.Msg)
	case history.Complete:
		return w.say("%v %s", r.Msg, w.completion(&r.Event))
	case history.Read:
		if r.View == history.ReadBack {
			return w.say("%v read by %v at %v", r.Msg, r.View, r.Pos)
		}
		return w.say("%v read by %v at %v (%v)", r.Msg, r.View, r.Pos, who)
	case history.Assigned:
		return w.say("%v was assigned %v in generation %d", who, partition, r.Generation)
	case history.Processed, history.Ack, history.Nack, history.DeadLetter:
		return w.say("%v %v by %v: %v", r.Msg, r.Kind, who, r.Outcome)
	case history.Derived:
		return w.say("%v processed by %v into %v", r.Msg, who, r.Output)
	case history.OffsetCommit:
		return w.say("%v committed %v%s: %v", who, r.Pos, generationText(r.Generation), r.Outcome)
	case history.OffsetFetch:
		return w.say("%v fetched %s for %v", who, offsetText(r.Pos.Offset), partition)
	case history.TxnInit:
		return w.say("%v became epoch %d of producer %s", who, r.Generation, w.names.Tag(r.Tag))
	case history.TxnBegin:
		return w.say("%v began transaction %v", who, r.Txn)
	case history.TxnCommit:
		return w.say("%v asked to commit %v", who, r.Txn)
	case history.TxnAbort:
		return w.say("%v asked to abort %v", who, r.Txn)
	case history.TxnEnd:
		return w.say("the answer for %v: %v", r.Txn, r.Outcome)
	default:
		return w.say("%v: %v", r.Kind, r.Pos)
	}
}

func generationText(generation int32) string {
	if generation < 1 {
		return ""
	}
	return fmt.Sprintf(" in generation %d", generation)
}

func (w wording) completion(e *history.Event) string {
	switch {
	case e.Outcome == history.Rejected:
		return "refused"
	case e.Outcome != history.OK:
		return "ended with an unknown outcome"
	case e.Pos.Offset == history.NoOffset:
		return "completed without an offset"
	default:
		return "acknowledged at " + w.place(e.Pos)
	}
}
