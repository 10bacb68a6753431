package history

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
)

// Each process has a buffer, so their number must be bounded.
const maxProcesses = 10_000

// roster numbers names from 0, in the order that they are first met.
type roster struct {
	names   []string
	numbers map[string]int
}

func (r *roster) number(n string) int {
	number, known := r.numbers[n]
	if !known {
		if r.numbers == nil {
			r.numbers = map[string]int{}
		}
		number = len(r.names)
		r.names, r.numbers[n] = append(r.names, n), number
	}
	return number
}

// survey is what a first pass over the lines learns: the names, the sends, and
// whatever the header leaves unsaid. Lines of different processes may come in any order.
type survey struct {
	declared          jsonHeader
	topics, processes roster
	subscriptions     roster
	// usage is by name. The empty one is that of the lines that name no subscription.
	usage    map[name]*usage
	sends    map[name]*sendLine
	sendsBy  map[int]uint64
	readBack bool
}

// usage is what a subscription's lines show of it.
type usage struct {
	reader                    name
	reads, manyReaders        bool
	offsets, members, settles bool
	processes                 bool
}

type sendLine struct {
	id         MessageID
	at         time.Duration
	topic, key name
	partition  *whole32
	txn        name
	completed  bool
}

func (s *survey) header(h *jsonHeader) error {
	s.declared, s.readBack = *h, h.ReadBack
	s.usage, s.sends, s.sendsBy = map[name]*usage{}, map[name]*sendLine{}, map[int]uint64{}
	if !slices.Contains([]Delivery{"", AtMostOnce, AtLeastOnce, ExactlyOnce}, h.Delivery) {
		return fmt.Errorf("unknown delivery %q; use one of: %s, %s, %s", h.Delivery, AtMostOnce, AtLeastOnce, ExactlyOnce)
	}
	for _, topic := range h.Topics {
		s.topics.number(topic)
	}
	for _, process := range h.Processes {
		s.processes.number(process)
	}
	for i, sub := range h.Subscriptions {
		if sub.Name == "" || sub.Name == readBackName || s.subscriptions.number(sub.Name) != i {
			return fmt.Errorf("subscription %d needs a name of its own, other than %q", i+1, readBackName)
		}
		for _, topic := range sub.Topics {
			s.topics.number(topic)
		}
	}
	return s.withinLimits()
}

func (s *survey) withinLimits() error {
	if len(s.processes.names) > maxProcesses || len(s.subscriptions.names) > math.MaxUint16 {
		return fmt.Errorf("a history has at most %d processes and %d subscriptions", maxProcesses, math.MaxUint16)
	}
	return nil
}

func (s *survey) event(kind Kind, j *jsonEvent) error {
	process := s.processes.number(string(j.Process))
	if j.Topic != "" && fieldsOf(kind).has(fieldPlace) {
		s.topics.number(string(j.Topic))
	}
	if fieldsOf(kind).has(fieldView) {
		if err := s.use(kind, j); err != nil {
			return err
		}
	}
	if kind == Send {
		if s.sends[j.Msg] != nil {
			return fmt.Errorf("message %q is sent twice; record a send once, however often the client retries it", j.Msg)
		}
		at, err := parseSeconds("time", j.Time)
		if err != nil {
			return err
		}
		s.sends[j.Msg] = &sendLine{id: NewMessageID(uint32(process), s.sendsBy[process]), at: at, topic: j.Topic, key: j.Key, partition: j.Partition, txn: j.Txn}
		s.sendsBy[process]++
	}
	return s.withinLimits()
}

func (s *survey) use(kind Kind, j *jsonEvent) error {
	if j.Subscription == readBackName {
		if s.readBack = true; kind == Processed || kind == Derived {
			return errors.New("the read-back processes nothing")
		}
		return nil
	}
	if j.Subscription != "" {
		if n := len(s.declared.Subscriptions); s.subscriptions.number(string(j.Subscription)) >= n && n > 0 {
			return fmt.Errorf("subscription %q is not among those in the header", j.Subscription)
		}
	}
	if s.usage[j.Subscription] == nil {
		s.usage[j.Subscription] = new(usage)
	}
	s.usage[j.Subscription].add(usage{
		reader: j.Process, reads: kind == Read, offsets: kind == Read && j.Offset != nil, members: kind == Assigned,
		settles: kind == Ack || kind == Nack, processes: kind == Processed || kind == Derived,
	})
	return nil
}

func (u *usage) add(v usage) {
	if v.reads {
		u.manyReaders = u.manyReaders || v.manyReaders || (u.reads && u.reader != v.reader)
		u.reads, u.reader = true, v.reader
	}
	u.offsets, u.members = u.offsets || v.offsets, u.members || v.members
	u.settles, u.processes = u.settles || v.settles, u.processes || v.processes
}

func (u *usage) sharing() Sharing {
	switch {
	case u.settles:
		return Queue
	case u.processes && !u.reads:
		return Service
	case u.members || u.manyReaders:
		return Group
	default:
		return Direct
	}
}

// conclude makes the header. It also says, for each view, whether its reads stand for its processing.
func (s *survey) conclude() (h Header, readIsEffect []bool) {
	if s.usage[""] != nil && len(s.subscriptions.names) == 0 {
		s.subscriptions.number("default")
	}
	h = Header{Topics: s.topics.names, Subscriptions: len(s.subscriptions.names), NoReadBack: !s.readBack, Promise: s.promise()}
	readIsEffect = make([]bool, h.Subscriptions+1)
	for i, subscription := range s.subscriptions.names {
		var u usage
		for _, n := range []name{name(subscription), ""} {
			if s.usage[n] != nil {
				u.add(*s.usage[n])
			}
		}
		spec := ViewSpec{Name: subscription, Sharing: u.sharing(), Processes: u.processes}
		if i < len(s.declared.Subscriptions) {
			s.applyDeclared(&spec, s.declared.Subscriptions[i])
		}
		// A second delivery is otherwise legal for these, and a mode that forbids repeats would go unchecked.
		once := s.declared.Delivery == AtMostOnce || s.declared.Delivery == ExactlyOnce
		if once && !spec.Processes && (u.offsets || spec.Sharing == Queue) {
			spec.Processes, readIsEffect[i+1] = true, true
		}
		h.Views = append(h.Views, spec)
	}
	return h, readIsEffect
}

func (s *survey) applyDeclared(spec *ViewSpec, declared jsonSubscription) {
	spec.Uncommitted, spec.Processes = declared.Uncommitted, spec.Processes || declared.Processes
	spec.MarksRepeats = declared.MarksRepeats
	if declared.Sharing != nil {
		spec.Sharing = *declared.Sharing
	}
	for _, topic := range declared.Topics {
		spec.Topics = append(spec.Topics, int32(s.topics.number(topic)))
	}
}

// promise takes a delivery mode as a claim about the whole way from sender to effect.
func (s *survey) promise() Promise {
	p, waived := s.declared.Promise, Guarantee{Waived: true}
	switch s.declared.Delivery {
	case AtMostOnce:
		p.NoLoss, p.NoLostProcessing = waived, waived
		return p.saying("At most once: a message may be lost, but is never repeated.")
	case AtLeastOnce:
		p.NoDuplicates, p.NoRepeatedProcessing = waived, waived
		return p.saying("At least once: an acknowledged message is never lost, but may be repeated.")
	case ExactlyOnce:
		return p.saying("Exactly once: an acknowledged message is neither lost nor repeated.")
	default:
		return p
	}
}
