package scenario

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/ci/scenario/internal/pulse"
	"github.com/brokerlab/brokerlab/ci/scenario/internal/shards"
	"github.com/brokerlab/brokerlab/ci/scenario/internal/spec"
	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/badinput"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/retry"
	"github.com/brokerlab/brokerlab/loadgen"
)

// A start outside these bounds is taken for a mistake, such as a wrong time zone.
const (
	maxStartPast  = time.Minute
	maxStartAhead = time.Hour
)

// A run's id becomes part of the names of topics, on any system.
var runID = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,39}$`)

// Shard is one of the machines that make a run together.
type Shard struct {
	// Index counts from 0.
	Index, Count int
	// RunID and StartAt are the same for every shard of a run. Each reads StartAt on its own clock.
	RunID   string
	StartAt time.Time
}

// sharding is what makes a Scenario one share of another.
type sharding struct {
	Shard
	whole      spec.Scenario
	deal       spec.Deal
	payloadSum string
	// now is a seam for tests, whose clocks disagree.
	now func() time.Time
}

// Share returns one shard's part of the scenario. Merge joins the folders of their runs.
func (s *Scenario) Share(shard Shard) (*Scenario, error) {
	var err error
	switch {
	case s.shard != nil:
		err = errors.New("the scenario is a shard already")
	case shard.Count < 1 || shard.Count > shards.Most:
		err = fmt.Errorf("a run has from 1 to %d shards, and not %d", shards.Most, shard.Count)
	case shard.Index < 0 || shard.Index >= shard.Count:
		err = fmt.Errorf("shards count from 0, so these are 0/%d to %d/%[1]d, and there is no %[3]d/%[1]d", shard.Count, shard.Count-1, shard.Index)
	case !runID.MatchString(shard.RunID):
		err = fmt.Errorf("the run id %q goes into the names of topics, so it must be 1 to 40 of a-z, 0-9 and, after the first, -", shard.RunID)
	}
	if err != nil {
		return nil, badinput.Mark(err)
	}
	share := *s
	share.shard = &sharding{Shard: shard, whole: s.spec, now: time.Now}
	var warnings []string
	if share.spec, share.shard.deal, warnings, err = s.spec.Share(shard.Index, shard.Count); err != nil {
		return nil, badinput.Mark(err)
	}
	if share.shard.payloadSum, err = checksumOf(cmp.Or(s.spec.Workload.PayloadFile, s.spec.Workload.ReplayFile)); err != nil {
		return nil, badinput.Mark(fmt.Errorf("reading the payload: %w", err))
	}
	share.warnings = slices.Concat(s.warnings, warnings)
	return &share, nil
}

// checksumOf is empty for no file.
func checksumOf(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return hex.EncodeToString(sum.Sum(nil)), err
}

// joinShards fits the workload to the shard, and makes its log of pulses.
func (r *run) joinShards(ctx context.Context) error {
	s := r.shard
	switch ahead := s.StartAt.Sub(s.now()); {
	case ahead < -maxStartPast:
		return badInputAbout(s.StartAt, -ahead, "ago")
	case ahead > maxStartAhead:
		return badInputAbout(s.StartAt, ahead, "from now")
	}
	r.workload.Turns = loadgen.Turns{First: s.Index, Step: s.Count, Cycle: s.deal.Cards}
	if !s.deal.WholeTopics {
		r.workload.Keys = s.deal.Of(r.workload.Keys)
	}
	r.workload.Ready = r.awaitStart

	logOf := func(index int) string { return r.spec.Guest.Prefix + shards.Prefix(s.RunID, index%s.Count) + "-pulse" }
	r.pulse = new(pulse.Link)
	err := r.pulse.Join(ctx, pulse.Ring{
		Open: func(ctx context.Context) (client.Driver, error) { return r.open(ctx, r.spec.Target.URL) },
		Own:  logOf(s.Index), Next: logOf(s.Index + 1), Shards: s.Count, Replicas: r.spec.Workload.Replicas,
	})
	if err != nil {
		return fmt.Errorf("making the log by which shard %d shows the others that it is running: %w", s.Index, err)
	}
	return nil
}

func badInputAbout(start time.Time, gap time.Duration, when string) error {
	return badinput.Mark(fmt.Errorf("the start, %s, is %v %s by this machine's clock; choose one within the next hour",
		start.Format(time.RFC3339), gap.Round(time.Second), when))
}

// awaitStart starts a late shard at once. Whether that matters is for the pulses to show.
func (r *run) awaitStart(ctx context.Context) error {
	wait := r.shard.StartAt.Sub(r.shard.now())
	if wait < 0 {
		r.notes = append(r.notes, fmt.Sprintf("It was ready only %v after the start that was asked for. Choose a later one.", (-wait).Round(time.Millisecond)))
		return nil
	}
	r.stage("waiting for the start")
	if !retry.Pause(ctx, wait) {
		return ctx.Err()
	}
	return nil
}

// linger waits no longer than another shard may be late.
func (r *run) linger(ctx context.Context, started time.Time) {
	ctx, cancel := context.WithDeadline(ctx, started.Add(maxApart(r.spec.Workload)))
	defer cancel()
	r.pulse.Linger(ctx)
}

// maxApart is how far apart shards may begin, for their figures to be those of one load.
func maxApart(w spec.Workload) time.Duration { return max(w.Duration/10, w.MaxLag) }

func (r *run) describeShard(saved *result.Run) {
	s := r.shard
	saved.Load.Rate *= s.deal.Fraction()
	saved.Shard = &result.Shard{RunID: s.RunID, Index: s.Index, Count: s.Count, StartAt: s.StartAt.UTC(), WholeTopics: s.deal.WholeTopics, PayloadSum: s.payloadSum}
	if later, heard := r.pulse.NextLater(); heard {
		saved.Shard.NextLaterUS = new(later.Microseconds() + 1)
	}
}
