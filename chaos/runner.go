package chaos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

const (
	// stepTimeout bounds finding nodes, settling, injecting and healing, each for one node.
	stepTimeout = 3 * time.Minute
	// evictTimeout is well over the 30 s that Apache Kafka by default allows a follower to lag.
	evictTimeout = time.Minute
	// overlapTimeout bounds how long a heal waits for a later fault, which may itself be waiting for that heal.
	overlapTimeout = 20 * time.Second
)

// Options are what a schedule needs besides its cluster.
type Options struct {
	// Roles may be nil if no fault selects by role or waits for the replicas.
	Roles Roles
	// Workload may be nil if no fault disturbs clients.
	Workload Workload
	// Origin is when the schedule's times count from. Zero means the call of Start.
	Origin time.Time
	// Seed makes the same choices among the same candidates.
	Seed uint64
	// Notify, if set, is told of each fault when it has taken effect and again
	// when it is healed. Calls may overlap.
	Notify func(Record)
}

// Runner is a schedule in progress.
type Runner struct {
	cluster Cluster
	options Options
	holds   holds
	// Each of the records belongs to one goroutine at a time.
	records  []Record
	previous []string
	// replicas is what First, Second and Third stand for, and inForce what a HealStep may end, by index.
	replicas []string
	inForce  map[int]inForce
	// schedule is the records' faults, and struck is closed for each once it has been injected.
	schedule []Fault
	struck   []chan struct{}

	ending  chan struct{}
	end     func()
	done    chan struct{}
	timed   sync.WaitGroup // the faults that heal by themselves
	lasting sync.WaitGroup // whatever may go on until the end
}

// Start checks the whole schedule, and then fires its faults in the order of
// their times, each once the one before has taken effect. On a slow system the
// schedule stretches and keeps its shape: a late fault delays those after it, and
// faults that were written to overlap do overlap.
//
// The caller must call End. If the context ends, what is not yet healed stays as it is.
func Start(ctx context.Context, c Cluster, schedule []Fault, o Options) (*Runner, error) {
	r := &Runner{cluster: c, options: o, inForce: map[int]inForce{}, ending: make(chan struct{}), done: make(chan struct{})}
	r.end = sync.OnceFunc(func() { close(r.ending) })
	for i, f := range schedule {
		if err := supported(f, c, o); err != nil {
			return nil, fmt.Errorf("fault %d: %w", i+1, err)
		}
		r.records = append(r.records, Record{Fault: f.withDefaults()})
	}
	slices.SortStableFunc(r.records, func(a, b Record) int { return cmp.Compare(a.Fault.At, b.Fault.At) })
	for _, record := range r.records {
		r.schedule, r.struck = append(r.schedule, record.Fault), append(r.struck, make(chan struct{}))
	}
	go r.run(ctx, cmp.Or(o.Origin, time.Now()))
	return r, nil
}

// Done is closed once every fault has fired, and all but the lasting ones are healed.
func (r *Runner) Done() <-chan struct{} { return r.done }

// End fires no more faults, heals those in force, and returns a record of every fault, in order.
// A step has one only if it failed or struck a node.
func (r *Runner) End() []Record {
	r.end()
	<-r.done
	r.lasting.Wait()
	return slices.DeleteFunc(slices.Clone(r.records), func(record Record) bool {
		return record.Fault.Do.isStep() && record.Err == nil && record.Began.IsZero()
	})
}

func (r *Runner) run(ctx context.Context, origin time.Time) {
	defer close(r.done)
	defer r.timed.Wait()
	for i := range r.records {
		record := &r.records[i]
		due := origin.Add(record.Fault.At)
		if !r.sleep(ctx, time.Until(due)) {
			return
		}
		random := rand.New(rand.NewPCG(r.options.Seed, uint64(i)))
		if record.Fault.Do.isStep() {
			record.Err = r.step(ctx, i, random)
		} else {
			record.Err = r.aim(ctx, record, random)
		}
		if r.ended(ctx) {
			return
		}
		if record.Err == nil && !record.Fault.Do.isStep() {
			r.fire(ctx, i, random)
		} else {
			close(r.struck[i])
		}
		origin = origin.Add(time.Since(due))
	}
}

// aim waits for the fault's moment, and chooses its nodes.
func (r *Runner) aim(ctx context.Context, record *Record, random *rand.Rand) (err error) {
	f := record.Fault
	if f.Settled {
		r.timed.Wait()
	}
	ctx, cancel := r.whileOn(ctx, stepTimeout)
	defer cancel()
	if f.Settled {
		if err := r.options.Roles.Settle(ctx); err != nil {
			return fmt.Errorf("waiting for the replicas: %w", err)
		}
	}
	if record.Nodes, err = r.choose(ctx, f.Node, nil, random); err != nil {
		return err
	}
	if f.Do == Split {
		record.Nodes = minority(record.Nodes, r.cluster.Nodes(), random)
	}
	if record.Peers, err = r.choose(ctx, f.Peer, record.Nodes, random); err == nil && len(record.Nodes) > 0 {
		r.previous = record.Nodes
	}
	return err
}

// whileOn returns a context that also ends with the schedule.
func (r *Runner) whileOn(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("gave up after %v", limit))
	go func() {
		select {
		case <-r.ending:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

func (r *Runner) fire(ctx context.Context, i int, random *rand.Rand) {
	record, f := &r.records[i], r.schedule[i]
	injecting, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	record.Began = time.Now()
	heal, err := r.inject(injecting, f, record.Nodes, record.Peers, random)
	close(r.struck[i])
	if record.Err = err; heal == nil {
		return
	}
	r.notify(record)
	if f.Evict && err == nil {
		err = r.evict(ctx, record.Nodes)
		record.Err = err
	}
	if f.Lasts() && err == nil {
		fault := inForce{lift: make(chan struct{}), healed: make(chan struct{})}
		r.inForce[i] = fault
		r.lasting.Go(func() {
			select {
			case <-fault.lift:
			case <-r.ending:
			case <-ctx.Done():
			}
			r.heal(ctx, record, heal)
			close(fault.healed)
			if !r.ended(ctx) {
				r.awaitRestoring(ctx, record)
			}
		})
		return
	}
	r.timed.Go(func() {
		if err == nil && f.Do != RollingRestart {
			r.sleep(ctx, f.For)
			r.awaitOverlap(ctx, i)
		}
		r.heal(ctx, record, heal)
		r.lasting.Go(func() { r.awaitRestoring(ctx, record) })
	})
}

func (r *Runner) awaitRestoring(ctx context.Context, record *Record) {
	if !record.Fault.Do.Cause().LosesData() || r.options.Roles == nil {
		return
	}
	ctx, cancel := r.whileOn(ctx, stepTimeout)
	defer cancel()
	if r.options.Roles.Settle(ctx) == nil {
		record.Restored = time.Now()
	}
}

func (r *Runner) evict(ctx context.Context, nodes []string) error {
	waiting, cancel := r.whileOn(ctx, evictTimeout)
	defer cancel()
	if err := r.options.Roles.Evict(waiting, nodes, r.healthy); err != nil && !r.ended(ctx) {
		return fmt.Errorf("waiting for the cluster to go on without it: %w", err)
	}
	return nil
}

// awaitOverlap waits for the faults that were written to strike while this one lasts.
func (r *Runner) awaitOverlap(ctx context.Context, i int) {
	ctx, cancel := r.whileOn(ctx, overlapTimeout)
	defer cancel()
	until := r.schedule[i].At + r.schedule[i].For
	for next := i + 1; next < len(r.schedule) && r.schedule[next].At < until && !r.schedule[next].Settled; next++ {
		select {
		case <-r.struck[next]:
		case <-ctx.Done():
		}
	}
}

func (r *Runner) heal(ctx context.Context, record *Record, heal Heal) {
	limit := stepTimeout
	if record.Fault.Do == RollingRestart {
		limit = time.Duration(len(record.Nodes)) * (stepTimeout + record.Fault.For)
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	record.Lifted = time.Now()
	bite, err := heal(ctx)
	record.Healed = time.Now()
	if record.Fault.Do == RollingRestart {
		record.Lifted = record.Healed
	}
	if record.Err == nil {
		record.Bite = bite
	}
	if err != nil {
		record.Err = errors.Join(record.Err, fmt.Errorf("healing: %w", err))
	}
	r.notify(record)
}

func (r *Runner) notify(record *Record) {
	if r.options.Notify != nil {
		r.options.Notify(*record)
	}
}

// sleep reports whether the schedule is still on.
func (r *Runner) sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-r.ending:
	case <-ctx.Done():
	}
	return !r.ended(ctx)
}

func (r *Runner) ended(ctx context.Context) bool {
	select {
	case <-r.ending:
		return true
	default:
		return ctx.Err() != nil
	}
}
