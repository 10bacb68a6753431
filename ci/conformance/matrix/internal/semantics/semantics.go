// Package semantics owns the experiments that find out what a messaging system
// offers. It knows a system only through the driver contract and the fault interfaces.
package semantics

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/chaos"
	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/result"
)

// experimentTimeout bounds an experiment, with every cluster that it launches.
const experimentTimeout = 6 * time.Minute

// ErrUntestable is wrapped by a Target's refusal of what an experiment needs.
// It says nothing about the system.
var ErrUntestable = errors.New("cannot be tried here")

// Target is what the experiments run on.
type Target struct {
	// Open connects to the one instance that experiments without faults share.
	Open func(context.Context) (client.Driver, error)
	// Launch starts an instance for one experiment alone, which can take these faults.
	Launch func(context.Context, client.Durability, []chaos.Action) (*Instance, error)
	// Natural is the pattern that is tried first, where several would do.
	Natural client.Pattern
}

// Instance is a launched system.
type Instance struct {
	Open    func(context.Context) (client.Driver, error)
	Cluster chaos.Cluster
	Roles   func(destination, subscription string) chaos.Roles
	Close   func()
}

// Experiment decides one row of the table.
type Experiment struct {
	Area, Name string
	// Question is what it asks of a system.
	Question string
	// Launches says that it strikes instances of its own and needs no shared one. No other should run beside it.
	Launches bool
	run      func(*lab) (answer, error)
}

// ID is the experiment's full name.
func (e Experiment) ID() string { return e.Area + "/" + e.Name }

// answer is a cell. Its note is a few words.
type answer struct {
	support result.Support
	note    string
}

// breach is a promise that was seen to be broken.
type breach struct{ error }

func broken(format string, arguments ...any) error { return breach{fmt.Errorf(format, arguments...)} }

// Run makes the experiment. An error means that it decided nothing.
func (e Experiment) Run(ctx context.Context, target Target) (result.Case, error) {
	ctx, cancel := context.WithTimeout(ctx, experimentTimeout)
	defer cancel()
	started := time.Now()
	l := &lab{ctx: ctx, target: target}
	a, err := e.run(l)
	l.clear()
	c := result.Case{Name: e.ID(), Area: e.Area, Why: e.Question, Steps: l.steps, DurationS: time.Since(started).Seconds()}
	switch {
	case err == nil:
		c.Support, c.Note = a.support, a.note
	case errors.As(err, new(breach)):
		c.Support, c.Detail = result.BrokenPromise, err.Error()
	case errors.Is(err, ErrUntestable):
		c.Support, c.Detail = result.NotTried, err.Error()
	case errors.Is(err, errors.ErrUnsupported):
		c.Support = result.NotOffered
	default:
		return c, err
	}
	c.Status = c.Support.Status()
	return c, nil
}

// lab is one experiment under way.
type lab struct {
	ctx    context.Context
	target Target
	// cleanUps run in reverse.
	cleanUps []func()

	mu    sync.Mutex
	steps []string
}

// log adds a sentence to the evidence.
func (l *lab) log(format string, arguments ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.steps = append(l.steps, fmt.Sprintf(format, arguments...))
}

func (l *lab) later(cleanUp func()) { l.cleanUps = append(l.cleanUps, cleanUp) }

// clear ends all that the experiment has started so far.
func (l *lab) clear() {
	for i := len(l.cleanUps) - 1; i >= 0; i-- {
		l.cleanUps[i]()
	}
	l.cleanUps = nil
}

// All lists the experiments, in the order of the table.
func All() []Experiment {
	const delivery, keeping, failures, faults, producers = "delivery", "keeping", "failing consumers", "failing brokers", "producers"
	return []Experiment{
		{delivery, "point-to-point", "Does each message go to just one of several workers?", false, pointToPoint},
		{delivery, "pub/sub", "Does every subscriber get every message?", false, pubSub},
		{delivery, "a late subscriber", "Can a subscriber get what was sent before it came?", false, lateSubscriber},
		{delivery, "order", "Do one producer's messages with one key arrive in the order sent?", false, order},
		{delivery, "priority", "Does an urgent message overtake those that wait?", false, priority},
		{keeping, "replay", "Can a consumer go back and read messages again?", false, replay},
		{keeping, "removed once consumed", "Is a message gone once it is acknowledged?", false, removedOnceConsumed},
		{keeping, "retention", "Are messages dropped at an age that one chooses?", false, retention},
		{failures, "loss with automatic acks", "Can acknowledgements be left out, at the price of what a crashed consumer held?", false, automaticAcks},
		{failures, "redelivery after a consumer crash", "Does another consumer get what a crashed one had not acknowledged?", false, redelivery},
		{failures, "nack", "Can a consumer hand one message back, and get it again?", false, nack},
		{failures, "retry and dead letters", "Is a message that always fails set aside after a number of tries?", false, deadLetters},
		{faults, "survives a restart", "Are acknowledged messages there after every node is killed and started again?", true, restart.run},
		{faults, "survives a power cut", "Are acknowledged messages there after every node loses what it had not synced?", true, powerCut.run},
		{faults, "survives a failover", "Are acknowledged messages there after the leader dies while its followers stand still?", true, failover.run},
		{producers, "producer deduplication", "Is a message that is sent twice stored once?", false, deduplication},
		{producers, "transactions", "Are sends hidden until they are committed, and for good if they are not?", false, transactions},
		{producers, "backpressure", "Is a producer held back when the consumers fall behind?", false, backpressure},
	}
}
