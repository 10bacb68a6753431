package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/internal/result"
)

const (
	probeDeadline = 10 * time.Second
	// downProbeShare of the probe's deadline gets the remaining cases past a dead target quickly.
	downProbeShare = 10
	reviveDeadline = 3 * time.Minute
)

// NotRun is the status of a case that came after the target had stopped
// answering for good. It says nothing of the behaviour, and is never saved.
const NotRun result.Status = "not run"

// incident is a node that crashed or hung while several cases ran. Each case
// that ended then is a suspect, and runs again alone so that only the cause fails.
type incident struct {
	mu       sync.Mutex
	suspects int
	solved   bool
}

func (i *incident) suspect() {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.suspects++
}

// clear reports whether the suspect must take the blame all the same: a crash
// that no case repeats alone is still a crash.
func (i *incident) clear(guilty bool) (blamed bool) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.solved = i.solved || guilty
	if i.suspects--; i.suspects > 0 {
		return false
	}
	blamed, i.solved = !i.solved, false
	return blamed
}

func (r *Runner) runBeside(ctx context.Context, c Case) result.Case {
	r.turn.RLock()
	if outcome, down := r.stillDown(ctx, c); down {
		r.turn.RUnlock()
		return outcome
	}
	outcome, made := r.run(ctx, c)
	// A pass is probed too, since a crash looks like the closed connection that some cases want.
	var silent []int32
	if outcome.Status != result.CaseUnsupported {
		silent = r.silent(ctx, r.probeDeadline)
	}
	switch {
	case len(silent) == 0:
		r.cleanUp(ctx, made)
	case r.nodes == nil:
		r.down.Store(true)
		detail := "the target stopped answering while this case ran"
		if !c.Malformed {
			detail += ", perhaps because of another"
		}
		outcome = leftSilent(outcome, silent, detail)
	default:
		r.incident.suspect()
		r.turn.RUnlock()
		return r.retrial(ctx, c, leftSilent(outcome, silent, ""), made)
	}
	r.turn.RUnlock()
	return outcome
}

// stillDown does not run a case on a target that has been given up, unless it is back.
func (r *Runner) stillDown(ctx context.Context, c Case) (outcome result.Case, down bool) {
	if !r.down.Load() {
		return outcome, false
	}
	silent := r.silent(ctx, r.probeDeadline/downProbeShare)
	if len(silent) == 0 {
		r.down.Store(false)
		return outcome, false
	}
	outcome = outcomeOf(c)
	outcome.Status, outcome.Detail = NotRun, notAnswering(silent)
	return outcome, true
}

// leftSilent fails a case after which brokers did not answer.
func leftSilent(outcome result.Case, silent []int32, detail string) result.Case {
	outcome.Status, outcome.Detail = result.CaseFail, detail
	if outcome.Failure == nil {
		outcome.Failure = &result.Failure{About: "the cluster after the case", Kafka: "answering", Got: notAnswering(silent)}
	}
	return outcome
}

func (r *Runner) retrial(ctx context.Context, c Case, first result.Case, leftOver created) result.Case {
	r.turn.Lock()
	defer r.turn.Unlock()
	if err := r.revive(ctx); err != nil {
		r.incident.clear(true)
		first.Detail = fmt.Sprintf("a node stopped answering, and could not be revived: %v", err)
		return first
	}
	r.cleanUp(ctx, leftOver)
	outcome, made := r.run(ctx, c)
	silent := r.silent(ctx, r.probeDeadline)
	blamed := r.incident.clear(len(silent) > 0)
	if len(silent) > 0 {
		outcome = leftSilent(outcome, silent, "after this case, run alone, "+notAnswering(silent))
		if err := r.revive(ctx); err != nil {
			outcome.Detail += fmt.Sprintf(", and could not be revived: %v", err)
		}
	} else if blamed {
		outcome = first
		outcome.Detail = "a node stopped answering while this case and others ran, and none of them makes it do so alone"
	}
	r.cleanUp(ctx, made)
	return outcome
}

func notAnswering(brokers []int32) string {
	if len(brokers) == 1 {
		return fmt.Sprintf("broker %d does not answer", brokers[0])
	}
	return fmt.Sprintf("brokers %v do not answer", brokers)
}

// silent returns the brokers that do not answer a request for metadata. A probe
// that was cut off says nothing of them.
func (r *Runner) silent(ctx context.Context, deadline time.Duration) (silent []int32) {
	brokers := slices.Sorted(maps.Keys(r.cluster.addresses))
	ends := make([]*ended, len(brokers))
	var probing sync.WaitGroup
	for i, id := range brokers {
		probing.Go(func() { ends[i] = r.call(ctx, deadline, func(c *C) { brokersKnownTo(c, id) }) })
	}
	probing.Wait()
	for i, end := range ends {
		if end != nil && end.status == result.CaseFail && ctx.Err() == nil {
			silent = append(silent, brokers[i])
		}
	}
	return silent
}

func brokersKnownTo(c *C, broker int32) int {
	return len(Do(c.Conn(broker), &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}).Brokers)
}

// revive restarts the nodes that do not answer, and waits until every node
// lists all the others and every partition's replicas are in sync. It gives up
// for good after one failure, so that the remaining cases do not each wait.
func (r *Runner) revive(ctx context.Context) error {
	if r.down.Load() {
		return errors.New("an earlier attempt to restart it failed")
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, reviveDeadline)
	defer cancel()
	silent := r.silent(ctx, r.probeDeadline)
	if len(silent) == 0 && r.call(ctx, r.probeDeadline, whole) == nil {
		return nil
	}
	// Nodes start together, since none may serve without a quorum.
	errs := make([]error, len(silent))
	var starting sync.WaitGroup
	for i, id := range silent {
		starting.Go(func() {
			node := strconv.Itoa(int(id))
			// Kill may refuse a node that is down already.
			killErr := r.nodes.Kill(ctx, node)
			if err := r.nodes.Start(ctx, node); err != nil {
				errs[i] = cmp.Or(killErr, err)
			}
		})
	}
	starting.Wait()
	err := errors.Join(errs...)
	if err == nil {
		if end := r.call(ctx, defaultDeadline, func(c *C) { c.Eventually(func() { whole(c) }) }); end != nil && end.failure != nil {
			err = fmt.Errorf("%s is %s, and not %s", end.failure.About, end.failure.Got, end.failure.Kafka)
		}
	}
	r.down.Store(err != nil)
	return err
}

func whole(c *C) {
	for _, id := range c.Brokers() {
		Equal(c, fmt.Sprintf("the number of brokers that broker %d lists", id), brokersKnownTo(c, id), len(c.Brokers()))
	}
	for _, topic := range Do(c.Any(), &kmsg.MetadataRequest{}).Topics {
		for _, p := range topic.Partitions {
			Equal(c, "the number of a partition's in-sync replicas", len(p.ISR), len(p.Replicas))
		}
	}
}
