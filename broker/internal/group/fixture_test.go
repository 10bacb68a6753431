package group

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
	"github.com/brokerlab/brokerlab/broker/internal/settings"
)

const (
	session   = 10 * time.Second
	rebalance = time.Minute
	retention = time.Hour
	check     = time.Minute
)

// bench stands in for the runtime: it owns a machine, its log and the clock.
type bench struct {
	t        *testing.T
	m        *Machine
	settings settings.Groups
	topics   map[string]*controller.Topic
	log      []coordinator.Entry
	now      time.Time
	serial   int
}

func newBench(t *testing.T) *bench {
	b := &bench{t: t, now: time.Unix(1e9, 0), topics: map[string]*controller.Topic{}, settings: settings.Groups{
		MinSessionMillis: 1000, MaxSessionMillis: 1e9, MaxSize: 100, MaxOffsetMetadataBytes: 4096,
		OffsetsRetentionMinutes: int64(retention.Minutes()), OffsetsRetentionCheckMillis: check.Milliseconds(),
	}}
	b.createTopic("t")
	b.createTopic("u")
	b.failOver()
	return b
}

// createTopic replaces any topic of that name.
func (b *bench) createTopic(name string) {
	b.serial++
	b.topics[name] = &controller.Topic{ID: controller.TopicID{1, byte(b.serial), byte(b.serial >> 8)}, Partitions: make([]controller.Partition, 4)}
}

func (b *bench) replay(log []coordinator.Entry) *Machine {
	m := New(&b.settings, func(name string) *controller.Topic { return b.topics[name] })
	for _, entry := range log {
		b.must(m.Apply(entry))
	}
	return m
}

func (b *bench) failOver() {
	b.m = b.replay(compacted(b.log))
	b.step(b.m.Loaded)
	b.pass(0)
}

// compacted keeps the last settled record of each key that is not deleted, and all from the first open transaction on.
func compacted(log []coordinator.Entry) (kept []coordinator.Entry) {
	outcomes, next := make([]coordinator.Outcome, len(log)), map[int64]coordinator.Outcome{}
	stable := len(log)
	for i, entry := range slices.Backward(log) {
		if entry.Outcome != coordinator.Undecided {
			next[entry.ProducerID] = entry.Outcome
		}
		if outcomes[i] = next[entry.ProducerID]; entry.ProducerID != coordinator.NoProducer && outcomes[i] == coordinator.Undecided {
			stable = i
		}
	}
	seen := map[string]bool{}
	for i, entry := range slices.Backward(log[:stable]) {
		records := entry.Records
		entry.Records = nil
		for _, record := range slices.Backward(records) {
			if outcomes[i] == coordinator.Aborted || seen[string(record.Key)] {
				continue
			}
			if seen[string(record.Key)] = true; record.Value != nil {
				entry.Records = append(entry.Records, record)
			}
		}
		if len(entry.Records) > 0 || entry.Outcome != coordinator.Undecided {
			kept = append(kept, entry)
		}
	}
	slices.Reverse(kept)
	return append(kept, log[stable:]...)
}

func (b *bench) step(operation func(*coordinator.Step)) {
	b.stepWithin(coordinator.NoProducer, operation)
}

func (b *bench) stepWithin(producer int64, operation func(*coordinator.Step)) {
	step := coordinator.Step{Now: b.now, WallMillis: b.now.UnixMilli()}
	if operation(&step); len(step.Records) > 0 {
		b.append(coordinator.Entry{Records: step.Records, ProducerID: producer})
	}
}

func (b *bench) append(entry coordinator.Entry) {
	b.log = append(b.log, entry)
	entry.Live = true
	b.must(b.m.Apply(entry))
}

func (b *bench) mark(producer int64, outcome coordinator.Outcome) {
	b.append(coordinator.Entry{ProducerID: producer, Outcome: outcome})
}

// pass moves the clock on, ticking at each deadline on the way.
func (b *bench) pass(d time.Duration) {
	end := b.now.Add(d)
	for due := b.m.Deadline(); !due.IsZero() && !due.After(end); due = b.m.Deadline() {
		if due.After(b.now) {
			b.now = due
		}
		b.step(b.m.Tick)
	}
	b.now = end
}

func (b *bench) must(err error) {
	b.t.Helper()
	b.want(err, nil)
}

func (b *bench) want(got, want error) {
	b.t.Helper()
	if !errors.Is(got, want) {
		b.t.Fatalf("got the error %v, want %v", got, want)
	}
}

// wantGroup takes no state to mean that the group is gone.
func (b *bench) wantGroup(state State, members int) {
	b.t.Helper()
	if got, _ := b.m.Describe("g"); got.State != state || len(got.Members) != members {
		b.t.Fatalf("the group is %q with %d members, want %q with %d", got.State, len(got.Members), state, members)
	}
}

func (b *bench) commitAs(claim Claim, producer int64, p Partition, offset int64) error {
	req := Commit{Claim: claim, Transactional: producer != coordinator.NoProducer, RetentionMillis: DefaultRetention}
	req.Offsets = []Offset{{Partition: p, Position: Position{Offset: offset}}}
	b.stepWithin(producer, func(step *coordinator.Step) { b.m.Commit(step, req) })
	return req.Offsets[0].Err
}

var (
	outsider = Claim{Group: "g", Generation: NoGeneration}
	t0, u0   = Partition{"t", 0}, Partition{"u", 0}
)

func (b *bench) commit(claim Claim, p Partition, offset int64) error {
	return b.commitAs(claim, coordinator.NoProducer, p, offset)
}

func (b *bench) wantOffset(p Partition, want int64) {
	b.t.Helper()
	if got := b.m.Fetch("g", []Partition{p}, false)[0]; got.Offset != want || got.Err != nil {
		b.t.Fatalf("the offset of %v is %d (%v), want %d", p, got.Offset, got.Err, want)
	}
}

// consumer is a client. An answer is nil while its request is held.
type consumer struct {
	*bench
	Claim
	request Join
	joined  *Joined
	synced  *Synced
}

func (b *bench) consumer(topics ...string) *consumer {
	return &consumer{bench: b, Claim: outsider, request: Join{
		ClientID: "client", ClientHost: "/host", SessionTimeout: session, RebalanceTimeout: rebalance, ProtocolType: "consumer", CanSkipAssignment: true,
		Protocols: []Protocol{{"range", (&kmsg.ConsumerMemberMetadata{Topics: topics}).AppendTo(nil)}},
	}}
}

// static returns a new process of the one static member.
func (b *bench) static() *consumer {
	c := b.consumer()
	c.InstanceID = new("instance")
	return c
}

func (c *consumer) nextJoin() Join {
	c.serial++
	req := c.request
	req.Group, req.MemberID, req.InstanceID, req.Nonce = c.Group, c.MemberID, c.InstanceID, fmt.Sprint(c.serial)
	return req
}

func (c *consumer) join() *Joined {
	c.joined = nil
	c.step(func(step *coordinator.Step) {
		c.m.Join(step, c.nextJoin(), func(answer Joined) { c.joined, c.MemberID, c.Generation = &answer, answer.MemberID, answer.Generation })
	})
	return c.joined
}

// sync has a leader give each member its own id.
func (c *consumer) sync() *Synced {
	req := Sync{Claim: c.Claim, Assignments: map[string][]byte{}}
	for _, member := range c.joined.Members {
		req.Assignments[member.ID] = []byte(member.ID)
	}
	c.synced = nil
	c.step(func(step *coordinator.Step) { c.m.Sync(step, req, func(answer Synced) { c.synced = &answer }) })
	return c.synced
}

func (c *consumer) heartbeat() (err error) {
	c.step(func(step *coordinator.Step) { err = c.m.Heartbeat(step, c.Claim) })
	return err
}

func (c *consumer) leave() (err error) {
	c.step(func(step *coordinator.Step) { err = c.m.Leave(step, c.Group, c.MemberID, c.InstanceID) })
	return err
}

// beatFor passes time with the member alive.
func (c *consumer) beatFor(d time.Duration) {
	for ; d > 0; d -= session / 2 {
		c.pass(min(d, session/2))
		_ = c.heartbeat()
	}
}

// form makes a stable group, which the first consumer leads.
func (b *bench) form(consumers ...*consumer) {
	b.t.Helper()
	for _, c := range consumers {
		c.join()
	}
	if len(consumers) > 1 {
		consumers[0].join()
	}
	for _, c := range consumers {
		b.must(c.sync().Err)
	}
	b.wantGroup(Stable, len(consumers))
}
