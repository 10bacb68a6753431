package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/brokerlab/brokerlab/ci/scenario/internal/spec"
	"github.com/brokerlab/brokerlab/internal/host"
	"github.com/brokerlab/brokerlab/internal/target"
	"github.com/brokerlab/brokerlab/internal/units"
	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/loadgen"
)

const (
	// walkShare keeps measuring the data folder to a twentieth of the time.
	walkShare = 20
	// trimRest gives a broker time to delete what was trimmed, before it is asked again.
	trimRest           = 250 * time.Millisecond
	assumedMemoryBytes = 8 << 30
)

func checkRoom(dir string) (roomBytes int64, err error) {
	free, err := host.FreeBytes(dir)
	if err != nil {
		return 0, fmt.Errorf("checking the disk: %w", err)
	}
	if free < reserveBytes*5/4 {
		return 0, fmt.Errorf("the disk that holds %s has only %s free; make room, or choose another with --out", dir, units.FormatBytes(free))
	}
	return free - reserveBytes, nil
}

// diskGuard applies the rule of diskUse to a running load.
type diskGuard struct {
	run       *run
	generator *loadgen.Generator
	history   *history.Writer
	copies    int64
	stopped   bool
	lastSent  int64
	// memoryBytes is what a broker that keeps its messages in memory may take, and zero for any other.
	memoryBytes int64
	// consumed means that the broker drops each message once it is done with.
	untrimmable, consumed bool

	// Between walks of the data folder, its size is estimated from above.
	walkedBytes, walkedAcked int64
	nextWalk                 time.Time

	// trimming is not nil while a trim runs.
	trimming  chan error
	nextTrim  time.Time
	firstTrim time.Duration
	trimErr   error

	// heldSince is zero while the load is not held.
	heldSince, held time.Duration
}

func newDiskGuard(r *run, g *loadgen.Generator, h *history.Writer) *diskGuard {
	w, protocol := r.spec.Workload, r.spec.Target.Protocol()
	d := &diskGuard{
		run: r, generator: g, history: h, copies: int64(r.workload.Copies()),
		untrimmable: !w.Replays() || r.spec.HasApplication(), consumed: !w.Replays() && protocol != target.Kafka,
	}
	if protocol == target.Redis || protocol == target.NATS && w.Durability == spec.InMemory {
		d.memoryBytes = cmp.Or(host.Machine().MemoryBytes, assumedMemoryBytes) / 4
	}
	return d
}

// check says, once, why the load must stop. It watches the drain too, in which
// overdue messages go out as fast as the broker takes them.
func (d *diskGuard) check(p loadgen.Progress) (why string) {
	if d.stopped || p.Phase == loadgen.ReadingBack {
		return ""
	}
	use, err := d.read(p)
	if err != nil {
		why = err.Error()
	} else if why = use.mustStop(); why == "" && p.Phase != loadgen.Draining {
		d.trim(use, p.Elapsed)
		d.hold(use, p)
	}
	d.stopped = why != ""
	return why
}

func (d *diskGuard) read(p loadgen.Progress) (use diskUse, err error) {
	r := d.run
	if err := d.history.Err(); err != nil {
		return use, err
	}
	if use.free, err = host.FreeBytes(r.dir); err != nil {
		return use, err
	}
	if info, err := os.Stat(filepath.Join(r.dir, historyFile)); err == nil {
		use.history = info.Size()
	}
	if r.cluster == nil {
		return use, nil
	}
	copyBytes := int64((r.workload.MeanMessageBytes() + recordOverheadBytes) * r.deployment.Replicas)
	messageBytes := copyBytes * d.copies
	// What consumers have yet to write for their backlog cannot be held back, so it counts as written.
	owed := max(0, p.Acked-p.Received/int64(max(1, r.workload.Subscriptions))) * (d.copies - 1) * copyBytes
	use.limit, use.untrimmable = r.spec.Target.DataLimitBytes, d.untrimmable
	if use.inMemory = d.memoryBytes > 0; use.inMemory {
		use.limit = min(use.limit, d.memoryBytes)
	}
	use.coming = (p.Sent - p.Acked + p.Sent - d.lastSent) * messageBytes
	use.data = d.walkedBytes + (p.Acked-d.walkedAcked)*messageBytes
	if left := r.spec.Workload.Length() - p.Elapsed; left > 0 && p.Elapsed > 0 {
		use.expected = int64(min(float64(p.Acked*messageBytes)*left.Seconds()/p.Elapsed.Seconds(), float64(use.limit)))
	}
	d.lastSent = p.Sent
	if use.inMemory {
		// No folder shows it, and its disk holds about as much.
		use.data = d.kept(p) * messageBytes
		return use, nil
	}
	// The estimate alone never stops a run or starts a trim.
	if use.mustStop() == "" && (!use.wantsTrim() || time.Now().Before(d.nextWalk)) {
		use.data = min(use.data, d.walkedBytes)
		return use, nil
	}
	began := time.Now()
	d.walkedBytes, d.walkedAcked = r.cluster.DataBytes()+owed, p.Acked
	d.nextWalk = began.Add(walkShare * time.Since(began))
	use.data = d.walkedBytes
	return use, nil
}

// kept counts the messages that the broker still has.
func (d *diskGuard) kept(p loadgen.Progress) int64 {
	switch w := d.run.spec.Workload; {
	case w.Replays() && d.untrimmable:
		return p.Acked
	case w.Replays():
		return max(0, p.Acked-p.ReadBack)
	case w.OnQueues():
		return max(0, p.Acked*int64(d.run.workload.Subscriptions)-p.Received)
	default:
		return 0
	}
}

func (d *diskGuard) trim(use diskUse, elapsed time.Duration) {
	select {
	case err := <-d.trimming:
		d.trimEnded(err)
	default:
	}
	if d.trimming != nil || d.untrimmable || !use.wantsTrim() || time.Now().Before(d.nextTrim) {
		return
	}
	if d.firstTrim == 0 {
		d.firstTrim = elapsed
	}
	trimming := make(chan error, 1)
	d.trimming = trimming
	go func() { trimming <- d.generator.Reclaim() }()
}

func (d *diskGuard) hold(use diskUse, p loadgen.Progress) {
	if d.heldSince > 0 && p.Phase == loadgen.Measuring {
		d.held += p.Elapsed - d.heldSince
	}
	if d.heldSince = 0; d.run.workload.Rate == 0 && use.wantsHold() && (!d.untrimmable || d.consumed) {
		d.heldSince = p.Elapsed
	}
	d.generator.Hold(d.heldSince > 0)
}

func (d *diskGuard) trimEnded(err error) {
	d.trimming, d.nextTrim = nil, time.Now().Add(trimRest)
	if errors.Is(err, errors.ErrUnsupported) {
		d.untrimmable = true
	} else if err != nil {
		d.trimErr = err
	}
}

// finish comes after the load, which ends any trim.
func (d *diskGuard) finish() {
	if d.trimming != nil {
		d.trimEnded(<-d.trimming)
	}
	r := d.run
	if d.firstTrim > 0 && !d.untrimmable {
		r.notes = append(r.notes, fmt.Sprintf(
			"From %.1f s on, old messages were read back and deleted to keep the broker's data within its limit and the disk. The figures include that extra reader.",
			d.firstTrim.Seconds()))
	}
	if sentence, isDoubt := judgeHold(d.held, r.spec); isDoubt {
		r.doubts = append(r.doubts, sentence)
	} else if sentence != "" {
		r.notes = append(r.notes, sentence)
	}
	if d.trimErr != nil {
		r.notes = append(r.notes, fmt.Sprintf("Trimming the broker's data failed: %v.", d.trimErr))
	}
}
