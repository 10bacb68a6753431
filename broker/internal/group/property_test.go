package group

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
)

var everyPartition = []Partition{{"t", 0}, {"t", 1}, {"t", 2}, {"u", 0}}

// trial throws the requests of unruly clients, time and failovers at one group.
type trial struct {
	*bench
	random    *rand.Rand
	consumers []*consumer
	// answers are those of the current step, which count once its records are in the log.
	answers []func()
	held    int

	// What clients were told, since the group last began.
	newest     int32
	membership map[int32]string
	owners     map[string]string
	// commits are all that are not aborted or deleted, in order.
	commits []modelCommit
	seen    map[string]int
}

type modelCommit struct {
	Partition
	offset, producer int64
}

func TestRandomHistories(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(100) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			tr := &trial{bench: newBench(t), random: rand.New(rand.NewPCG(seed, 0)), seen: seen, membership: map[int32]string{}, owners: map[string]string{}}
			tr.settings.InitialRebalanceDelayMillis, tr.settings.MaxSize = 1000*int64(seed%2), 2+int64(seed%5)
			tr.settings.OffsetsRetentionMinutes = 1000
			for i := range 1 + seed%4 {
				tr.consumers = append(tr.consumers, tr.newConsumer(int(i)))
			}
			for range 250 {
				tr.act()
				tr.check()
			}
			tr.windDown()
		})
	}
	for _, event := range []string{"shared generation", "stale commit", "lost step", "stable replay", "transaction", "fenced"} {
		if seen[event] == 0 {
			t.Errorf("no history had a %s", event)
		}
	}
}

func (tr *trial) newConsumer(i int) *consumer {
	c := tr.consumer("t", "u")
	if c.request.Handshake = tr.random.IntN(2) == 0; i%2 == 1 {
		c.InstanceID = new(fmt.Sprint("instance", tr.random.IntN(2)))
	}
	c.request.Protocols = append(c.request.Protocols, Protocol{"sticky", c.request.Protocols[0].Metadata})
	if tr.random.IntN(3) == 0 {
		slices.Reverse(c.request.Protocols)
	}
	return c
}

func (tr *trial) act() {
	i := tr.random.IntN(len(tr.consumers))
	c, producer := tr.consumers[i], tr.random.Int64N(2)
	switch n := tr.random.IntN(100); {
	case n < 28:
		tr.request(func(step *coordinator.Step) { tr.join(step, c) })
	case n < 56:
		tr.request(func(step *coordinator.Step) { tr.sync(step, c) })
	case n < 68:
		tr.commit(c.Claim, coordinator.NoProducer)
	case n < 74:
		tr.commit([]Claim{c.Claim, outsider}[tr.random.IntN(2)], producer)
	case n < 80:
		tr.end(producer, tr.random.IntN(3) > 0)
	case n < 83:
		_ = c.leave()
	case n < 86:
		tr.consumers[i] = tr.newConsumer(i)
	case n < 89:
		tr.loseCoordinator()
	case n < 90:
		name := everyPartition[tr.random.IntN(len(everyPartition))].Topic
		tr.createTopic(name)
		tr.commits = slices.DeleteFunc(tr.commits, func(c modelCommit) bool { return c.Topic == name })
	case n < 92:
		tr.step(func(step *coordinator.Step) {
			if tr.m.Delete(step, "g") == nil {
				tr.commits = nil
			}
		})
	default:
		_ = c.heartbeat()
		tr.pass(time.Duration(tr.random.Int64N(int64([]time.Duration{time.Second, session, rebalance}[tr.random.IntN(3)]))))
	}
	for _, answer := range tr.answers {
		answer()
	}
	tr.answers = nil
}

// request sometimes dies with its coordinator, before its records are committed.
func (tr *trial) request(operation func(*coordinator.Step)) {
	before := len(tr.log)
	if tr.step(operation); len(tr.log) > before && tr.random.IntN(10) == 0 {
		tr.seen["lost step"]++
		tr.log, tr.answers = tr.log[:before], nil
		tr.loseCoordinator()
	}
}

func (tr *trial) loseCoordinator() {
	tr.held = 0
	tr.failOver()
}

func (tr *trial) join(step *coordinator.Step, c *consumer) {
	tr.held++
	tr.m.Join(step, c.nextJoin(), func(answer Joined) {
		tr.held--
		tr.answers = append(tr.answers, func() {
			if c.MemberID = answer.MemberID; errors.Is(answer.Err, kerr.FencedInstanceID) {
				tr.seen["fenced"]++
			}
			if answer.Err == nil {
				c.joined, c.Generation = &answer, answer.Generation
				tr.sawGeneration(answer)
			} else if !errors.Is(answer.Err, kerr.MemberIDRequired) {
				c.MemberID = ""
			}
		})
	})
}

// seat is what stays the same when a static member is replaced.
func seat(memberID string, instanceID *string) string {
	if instanceID != nil {
		return *instanceID
	}
	return memberID
}

func (tr *trial) sawGeneration(answer Joined) {
	if answer.Generation < tr.newest {
		tr.t.Fatalf("generation %d was announced after %d", answer.Generation, tr.newest)
	}
	if tr.newest = answer.Generation; answer.Members == nil {
		return
	}
	var seats []string
	for _, member := range answer.Members {
		seats = append(seats, seat(member.ID, member.InstanceID))
	}
	if before, known := tr.membership[answer.Generation]; known && before != fmt.Sprint(seats) {
		tr.t.Fatalf("generation %d had the members %s, and then %s", answer.Generation, before, seats)
	}
	tr.membership[answer.Generation] = fmt.Sprint(seats)
}

// sync has a leader deal the partitions differently each time that it is asked.
func (tr *trial) sync(step *coordinator.Step, c *consumer) {
	req := Sync{Claim: c.Claim, Assignments: map[string][]byte{}}
	if c.joined != nil && len(c.joined.Members) > 0 {
		for partition := range byte(4) {
			id := c.joined.Members[tr.random.IntN(len(c.joined.Members))].ID
			req.Assignments[id] = append(req.Assignments[id], partition)
		}
	}
	tr.held++
	tr.m.Sync(step, req, func(answer Synced) {
		tr.held--
		tr.answers = append(tr.answers, func() {
			for _, partition := range answer.Assignment {
				key, owner := fmt.Sprintf("partition %d in generation %d", partition, req.Generation), seat(req.MemberID, req.InstanceID)
				if before, known := tr.owners[key]; known && before != owner {
					tr.t.Fatalf("%s went to both %s and %s", key, before, owner)
				}
				if tr.owners[key] = owner; len(answer.Assignment) < 4 {
					tr.seen["shared generation"]++
				}
			}
		})
	})
}

func (tr *trial) commit(claim Claim, producer int64) {
	tr.serial++
	commit := modelCommit{everyPartition[tr.random.IntN(len(everyPartition))], int64(tr.serial), producer}
	stale := claim.Generation >= 0 && claim.Generation < tr.newest
	if err := tr.commitAs(claim, producer, commit.Partition, commit.offset); err == nil && stale {
		tr.t.Fatalf("generation %d committed during %d", claim.Generation, tr.newest)
	} else if err == nil {
		tr.commits = append(tr.commits, commit)
	} else if stale {
		tr.seen["stale commit"]++
	}
}

func (tr *trial) end(producer int64, committed bool) {
	if !committed {
		tr.mark(producer, coordinator.Aborted)
		tr.commits = slices.DeleteFunc(tr.commits, func(c modelCommit) bool { return c.producer == producer })
		return
	}
	tr.mark(producer, coordinator.Committed)
	for i := range tr.commits {
		if tr.commits[i].producer == producer {
			tr.commits[i].producer = coordinator.NoProducer
			tr.seen["transaction"]++
		}
	}
}

func (tr *trial) check() {
	g := tr.m.groups["g"]
	if g == nil || !g.recorded {
		tr.newest = 0
		clear(tr.membership)
		clear(tr.owners)
	}
	for _, p := range everyPartition {
		want := int64(-1)
		for _, c := range tr.commits {
			if c.Partition == p && c.producer == coordinator.NoProducer {
				want = c.offset
			} else if c.Partition == p {
				tr.want(tr.m.Fetch("g", []Partition{p}, true)[0].Err, kerr.UnstableOffsetCommit)
			}
		}
		tr.wantOffset(p, want)
	}
	replayed := tr.replay(compacted(tr.log))
	for _, stable := range []bool{false, true} {
		if live, got := tr.m.Fetch("g", everyPartition, stable), replayed.Fetch("g", everyPartition, stable); !slices.Equal(live, got) {
			tr.t.Fatalf("the machine has %v, and its log %v", live, got)
		}
	}
	if g != nil && g.recorded && (g.state == Stable || g.state == Empty) {
		tr.seen["stable replay"]++
		live, _ := tr.m.Describe("g")
		got, _ := replayed.Describe("g")
		// Printing makes nil and empty bytes alike.
		if show := func(d Description) string { return fmt.Sprint(d.Summary, d.Protocol, showMembers(d.Members)) }; show(live) != show(got) || g.generation != replayed.groups["g"].generation {
			tr.t.Fatalf("the machine has %s, and its log %s", show(live), show(got))
		}
	}
}

func showMembers(members []Member) (shown []string) {
	for _, m := range members {
		shown = append(shown, fmt.Sprintf("%q %q %q %q %x %x", m.ID, seat("", m.InstanceID), m.ClientID, m.ClientHost, m.Metadata, m.Assignment))
	}
	return shown
}

// windDown wants every request answered once, and nothing kept, when the clients have long been silent.
func (tr *trial) windDown() {
	tr.end(0, true)
	tr.end(1, false)
	tr.pass(24 * time.Hour)
	left := []int{tr.held, len(tr.m.groups), len(tr.m.timers), tr.m.invitations.Len(), len(tr.m.transactions), len(tr.replay(tr.log).groups)}
	if !slices.Equal(left, make([]int, len(left))) {
		tr.t.Errorf("held requests, groups, timers, invitations, transactions and groups in the log: %v", left)
	}
}
