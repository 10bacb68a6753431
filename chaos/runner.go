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

// stepTimeout bounds finding nodes, settling, injecting and healing, each for one node.
const stepTimeout = 3 * time.Minute

// Options are what a schedule needs besides its cluster.
type Options struct {
	// Roles may be nil if no fault selects by role or waits for the replicas.
	Roles Roles
	// Workload may be nil if no fault disturbs clients.
	Workload Workload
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

	ending  chan struct{}
	end     func()
	done    chan struct{}
	timed   sync.WaitGroup // the faults that heal by themselves
	lasting sync.WaitGroup
}

// Start checks the whole schedule, and then fires its faults in the order of
// their times, each once the one before has taken effect. The caller must call
// End. If the context ends, what is not yet healed stays as it is.
func Start(ctx context.Context, c Cluster, schedule []Fault, o Options) (*Runner, error) {
	r := &Runner{cluster: c, options: o, ending: make(chan struct{}), done: make(chan struct{})}
	r.end = sync.OnceFunc(func() { close(r.ending) })
	for i, f := range schedule {
		if err := Supported(f, c, o); err != nil {
			return nil, fmt.Errorf("fault %d: %w", i+1, err)
		}
		r.records = append(r.records, Record{Fault: f.withDefaults()})
	}
	slices.SortStableFunc(r.records, func(a, b Record) int { return cmp.Compare(a.Fault.At, b.Fault.At) })
	go r.run(ctx, time.Now())
	return r, nil
}

// Done is closed once every fault has fired, and all but the lasting ones are healed.
func (r *Runner) Done() <-chan struct{} { return r.done }

// End fires no more faults, heals those in force, and returns a record of every fault, in order.
func (r *Runner) End() []Record {
	r.end()
	<-r.done
	r.lasting.Wait()
	return r.records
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
		if record.Err = r.aim(ctx, record, random); r.ended(ctx) {
			return
		}
		if record.Fault.Settled {
			origin = origin.Add(time.Since(due))
		}
		if record.Err == nil {
			r.fire(ctx, record, random)
		}
	}
}

// aim waits for the fault's moment, and chooses its nodes.
func (r *Runner) aim(ctx context.Context, record *Record, random *rand.Rand) (err error) {
	f := record.Fault
	if f.Settled {
		r.timed.Wait()
	}
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	go func() {
		select {
		case <-r.ending:
			cancel()
		case <-ctx.Done():
		}
	}()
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

func (r *Runner) fire(ctx context.Context, record *Record, random *rand.Rand) {
	f := record.Fault
	injecting, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	record.Began = time.Now()
	heal, err := r.inject(injecting, f, record.Nodes, record.Peers, random)
	if record.Err = err; heal == nil {
		return
	}
	r.notify(record)
	if f.Lasts() && err == nil {
		r.lasting.Go(func() {
			select {
			case <-r.ending:
			case <-ctx.Done():
			}
			r.heal(ctx, record, heal)
		})
		return
	}
	r.timed.Go(func() {
		if err == nil && f.Do != RollingRestart {
			r.sleep(ctx, f.For)
		}
		r.heal(ctx, record, heal)
	})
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
