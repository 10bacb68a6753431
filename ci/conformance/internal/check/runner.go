package check

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brokerlab/brokerlab/internal/result"
)

const (
	// parallelCases is above any machine's cores, since cases mostly wait.
	parallelCases    = 12
	discoverDeadline = 10 * time.Second
)

// Runner runs cases against one target.
type Runner struct {
	nodes   Nodes
	cluster cluster
	prefix  string
	runs    atomic.Int64
	// probeDeadline is how long a broker may stay silent before it counts as hung.
	probeDeadline time.Duration

	// turn is shared by cases that run side by side, and held by one that runs alone.
	turn     sync.RWMutex
	incident incident
	// down is set while a target that cannot be revived does not answer.
	down atomic.Bool
}

// NewRunner asks the first address that answers what the target supports. Nodes may be nil.
func NewRunner(ctx context.Context, addresses []string, nodes Nodes) (*Runner, error) {
	r := &Runner{nodes: nodes, probeDeadline: probeDeadline, prefix: "brokerlab-" + strings.ToLower(rand.Text()[:10])}
	err := errors.New("no address was given")
	for _, address := range addresses {
		end := r.call(ctx, discoverDeadline, func(c *C) { discover(c, address) })
		if end == nil {
			return r, r.checkBrokers(ctx)
		}
		err = fmt.Errorf("cannot reach a Kafka broker at %s: %s", address, end)
	}
	return nil, err
}

// checkBrokers finds the mistakes in a target's setup that would fail every case alike.
func (r *Runner) checkBrokers(ctx context.Context) error {
	if silent := r.silent(ctx, r.probeDeadline); len(silent) > 0 {
		return fmt.Errorf("broker %d advertises %q, where it does not answer; make it advertise an address that this machine reaches",
			silent[0], r.cluster.addresses[silent[0]])
	}
	for id := range r.cluster.addresses {
		if r.nodes != nil && id != unlisted && !slices.Contains(r.nodes.Nodes(), strconv.Itoa(int(id))) {
			return fmt.Errorf("the target lists broker %d, but its nodes are %v; name each node by its broker id", id, r.nodes.Nodes())
		}
	}
	return nil
}

// Brokers returns how many brokers the target lists.
func (r *Runner) Brokers() int { return len(r.cluster.addresses) }

// Each calls visit for every case, several at a time and then, one at a time,
// for those that stop nodes and the malformed ones. A case runs only if visit calls run. Once ctx
// has ended, what run returns says nothing of the target.
func (r *Runner) Each(ctx context.Context, cases []Case, visit func(c Case, run func() result.Case)) {
	var running sync.WaitGroup
	slots := make(chan struct{}, parallelCases)
	for _, c := range cases {
		if c.StopsNodes || c.Malformed {
			continue
		}
		if slots <- struct{}{}; ctx.Err() != nil {
			break
		}
		running.Go(func() {
			defer func() { <-slots }()
			visit(c, func() result.Case { return r.runBeside(ctx, c) })
		})
	}
	running.Wait()
	for _, c := range cases {
		if c.StopsNodes && ctx.Err() == nil {
			visit(c, func() result.Case { return r.runAlone(ctx, c) })
		}
	}
	for _, c := range cases {
		if c.Malformed && ctx.Err() == nil {
			visit(c, func() result.Case { return r.runBeside(ctx, c) })
		}
	}
}

func (r *Runner) runAlone(ctx context.Context, c Case) result.Case {
	if r.nodes == nil {
		outcome := outcomeOf(c)
		outcome.Status, outcome.Detail = result.CaseUnsupported, "it stops nodes, and the target's cannot be controlled"
		return outcome
	}
	r.turn.Lock()
	defer r.turn.Unlock()
	if outcome, down := r.stillDown(ctx, c); down {
		return outcome
	}
	outcome, made := r.run(ctx, c)
	if err := r.revive(ctx); err != nil && outcome.Failure == nil && ctx.Err() == nil {
		outcome.Status = result.CaseFail
		outcome.Failure = &result.Failure{About: "the cluster after the case", Kafka: "whole again", Got: err.Error()}
	}
	r.cleanUp(ctx, made)
	return outcome
}

func outcomeOf(c Case) result.Case {
	return result.Case{Name: c.ID(), Area: c.Area, Why: c.Why, Status: result.CasePass}
}

func (r *Runner) run(ctx context.Context, c Case) (result.Case, created) {
	deadline := c.Deadline
	if deadline == 0 {
		if deadline = defaultDeadline; c.StopsNodes {
			deadline *= 2
		}
	}
	outcome, began := outcomeOf(c), time.Now()
	state, cancel := r.newC(ctx, deadline)
	defer cancel()
	if c.StopsNodes {
		state.nodes = r.nodes
	}
	if end := state.execute(c.Run); end != nil {
		outcome.Status, outcome.Detail, outcome.Failure = end.status, end.detail, end.failure
	}
	outcome.DurationS = time.Since(began).Seconds()
	return outcome, state.close()
}

// call runs the runner's own business as if it were a case.
func (r *Runner) call(ctx context.Context, deadline time.Duration, run func(*C)) *ended {
	c, cancel := r.newC(ctx, deadline)
	defer cancel()
	defer c.close()
	return c.execute(run)
}

func (r *Runner) newC(parent context.Context, deadline time.Duration) (*C, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(parent, deadline)
	c := &C{
		ctx: ctx, runner: r, deadline: deadline, prefix: fmt.Sprintf("%s-%d", r.prefix, r.runs.Add(1)),
		conns: map[int32]*Conn{}, killed: map[int32]bool{},
	}
	// Closing its sockets ends whatever the case is waiting for.
	stop := context.AfterFunc(parent, func() { c.close() })
	return c, func() { stop(); cancel() }
}

func (e *ended) String() string {
	if e.failure == nil {
		return e.detail
	}
	return e.failure.Got
}
