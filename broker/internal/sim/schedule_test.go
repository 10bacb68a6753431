package sim

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

const ms = time.Millisecond

// plan is all that a seed decides.
type plan struct {
	seed                        uint64
	nodes, partitions, replicas int
	settings                    map[string]string
	latency, pace               time.Duration
	looseWrites                 bool
	// reckless lets data be lost on more replicas than the promise covers.
	// Otherwise a fault that would do so becomes a kill.
	reckless bool
	steps    []step
}

// step is one fault. It is undone after lasts, whatever has begun meanwhile.
type step struct {
	after time.Duration
	// onChange ends the wait early, right when a partition changes its state.
	onChange  bool
	fault     fault
	target    role
	partition int32
	lasts     time.Duration
}

// role picks a node by what it is to the step's partition when the step comes.
type role string

const (
	theLeader     role = "the leader"
	aFollower     role = "a follower in sync"
	aStraggler    role = "a replica out of sync"
	theController role = "the controller"
	theSame       role = "the same node"
	anyNode       role = "any node"
)

func newPlan(seed uint64) plan {
	r := rand.New(rand.NewPCG(seed, 0))
	p := plan{
		seed: seed, nodes: pick(r, 3, 3, 3, 3, 3, 5), partitions: pick(r, 1, 1, 2, 3),
		latency: pick(r, 0, ms, ms, 5*ms), pace: pick(r, 60*ms, 150*ms, 400*ms), looseWrites: r.IntN(3) > 0, reckless: r.IntN(8) == 0,
	}
	p.replicas = pick(r, 2, 3, 3, 3, p.nodes, p.nodes, pick(r, 1, 2, 3))
	p.settings = map[string]string{
		"min.insync.replicas":                     pick(r, "1", "2", "2", "2", "2", "3"),
		"unclean.leader.election.enable":          fmt.Sprint(r.IntN(10) == 0),
		"segment.bytes":                           pick(r, "1024", "1024", "4096", "1048576"),
		"metadata.snapshot.entries":               pick(r, "2", "10", "1000"),
		"leader.imbalance.check.interval.seconds": pick(r, "1", "3", "300"),
		"replica.lag.time.max.ms":                 pick(r, "150", "400", "2000"),
		"broker.session.timeout.ms":               pick(r, "500", "1000", "3000"),
		"log.retention.check.interval.ms":         pick(r, "500", "5000"),
		"log.scrub.interval.ms":                   "700",
	}
	if r.IntN(3) == 0 {
		p.settings["flush.messages"] = "1"
	}
	p.steps = drawSteps(r, p.partitions)
	return p
}

// drawSteps aims at the first so many partitions under test.
func drawSteps(r *rand.Rand, partitions int) (steps []step) {
	// A seed that keeps to a few kinds of fault goes deeper with them.
	kinds := allFaults
	if r.IntN(2) == 0 {
		kinds = []fault{pick(r, allFaults...), pick(r, allFaults...), pick(r, allFaults...), pick(r, kill, cutPower, isolate)}
	}
	for len(steps) < 20 {
		burst, partition := pick(r, plots...)(r, kinds), r.Int32N(int32(partitions))
		burst[0].after = pick(r, 100*ms, 700*ms, 2000*ms)
		for _, s := range burst {
			s.partition = partition
			steps = append(steps, s)
		}
	}
	return steps
}

func anyDuration(r *rand.Rand) time.Duration {
	return time.Duration(r.Int64N(int64(pick(r, 5*ms, 100*ms, 1000*ms, 3000*ms))))
}

// plots make bursts of steps. Chance alone seldom lines up the faults that the hard cases take.
var plots = []func(r *rand.Rand, kinds []fault) []step{
	anyFaults, anyFaults, anyFaults, anyFaults, anyFaults, anyFaults,
	// Leaders fall one after another, each before it has settled in.
	func(r *rand.Rand, _ []fault) (steps []step) {
		for range 2 + r.IntN(3) {
			steps = append(steps,
				step{after: 1500 * ms, onChange: true, fault: pick(r, slowDown, cutOneWay, isolate), target: theLeader, lasts: 1000 * ms},
				step{after: anyDuration(r) / 4, fault: kill, target: theSame, lasts: anyDuration(r) / 4})
		}
		return steps
	},
	// Replicas lead in turns and get nothing from each other, so their logs diverge over several epochs.
	func(r *rand.Rand, _ []fault) []step {
		turns := 4 + r.IntN(3)
		steps := []step{{fault: starveAll, target: anyNode, lasts: time.Duration(turns+1) * 500 * ms}}
		for range turns {
			steps = append(steps, step{after: 500 * ms, fault: closeNode, target: theLeader, lasts: 200 * ms})
		}
		return steps
	},
	// A follower that lags is there when a leader starts with an old high watermark, and then that leader falls.
	func(r *rand.Rand, _ []fault) []step {
		return []step{
			{fault: starve, target: aFollower, lasts: 4000 * ms},
			{after: pick(r, 700*ms, 2500*ms), fault: pick(r, killAll, kill), target: theLeader, lasts: 10 * ms},
			{after: 200 * ms, fault: awaitLeader, target: anyNode, lasts: 2000 * ms},
			{after: 100 * ms, fault: pick(r, kill, closeNode), target: aFollower, lasts: 1000 * ms},
			{fault: pick(r, kill, closeNode), target: theLeader, lasts: anyDuration(r) / 4},
		}
	},
	// The request to take a follower back is held up, while the follower loses what it had caught up on.
	func(r *rand.Rand, _ []fault) []step {
		return []step{
			{fault: starve, target: aFollower, lasts: 1000 * ms},
			{after: 990 * ms, fault: cutFromQuorum, target: theLeader, lasts: 400 * ms},
			{after: 150 * ms, fault: cutPower, target: aStraggler, lasts: ms},
			{fault: starve, target: theSame, lasts: 2000 * ms},
			{after: 500 * ms, onChange: true, fault: pick(r, kill, closeNode), target: theLeader, lasts: anyDuration(r)},
		}
	},
	// The in-sync set shrinks, and then what is left of it crashes.
	func(r *rand.Rand, _ []fault) []step {
		return []step{
			{fault: pick(r, cutFromLeader, kill, stop), target: aFollower, lasts: 1500*ms + anyDuration(r)},
			{after: anyDuration(r), fault: pick(r, cutFromLeader, cutFromLeader, kill), target: aFollower, lasts: 1500 * ms},
			{after: 1000 * ms, fault: pick(r, cutPower, cutPower, wipe, damage, kill), target: theLeader, lasts: anyDuration(r)},
		}
	},
	// A replica returns, and the leader falls just as it rejoins.
	func(r *rand.Rand, _ []fault) []step {
		return []step{
			{fault: pick(r, kill, cutPower, wipe, stop), target: aFollower, lasts: anyDuration(r) / 4},
			{after: 300 * ms, onChange: true, fault: pick(r, slowDown, deleteRecords), target: theLeader, lasts: 1000 * ms},
			{after: 1500 * ms, onChange: true, fault: pick(r, kill, cutPower, wipe), target: theLeader, lasts: anyDuration(r)},
		}
	},
	// All crash, and the first leader after that crashes again.
	func(r *rand.Rand, _ []fault) []step {
		return []step{
			{fault: pick(r, killAll, killAll, cutAllPower), target: anyNode, lasts: anyDuration(r) / 4},
			{fault: awaitLeader, target: anyNode, lasts: 3000 * ms},
			{fault: kill, target: aStraggler, lasts: 2000 * ms},
			{fault: pick(r, cutPower, cutPower, wipe), target: theLeader, lasts: anyDuration(r) / 4},
		}
	},
	// A replica with a tail of its own comes back to a log that has been trimmed past it.
	func(r *rand.Rand, _ []fault) []step {
		return []step{
			{fault: isolate, target: theLeader, lasts: 3500 * ms},
			{after: 3000 * ms, fault: deleteRecords, target: theLeader},
			{after: 2000 * ms, onChange: true, fault: pick(r, kill, moveLeader, killAll), target: theLeader, lasts: anyDuration(r)},
		}
	},
}

func anyFaults(r *rand.Rand, kinds []fault) (steps []step) {
	for range 1 + r.IntN(4) {
		steps = append(steps, step{
			after: anyDuration(r) / 2, onChange: r.IntN(2) == 0, fault: pick(r, kinds...), lasts: anyDuration(r),
			target: pick(r, theLeader, theLeader, theLeader, aFollower, aFollower, aStraggler, theController, theSame, anyNode),
		})
	}
	return steps
}

func (p plan) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "seed %d: %d nodes, %d partitions of %d replicas, latency %v, pace %v, acks=1 traffic %t, reckless %t\n%v",
		p.seed, p.nodes, p.partitions, p.replicas, p.latency, p.pace, p.looseWrites, p.reckless, p.settings)
	for _, s := range p.steps {
		fmt.Fprintf(&b, "\nafter %v (or a change: %t): %s, at %s of partition %d, for %v",
			s.after.Round(ms), s.onChange, s.fault, s.target, s.partition, s.lasts.Round(ms))
	}
	return b.String()
}
