package scenario

import (
	"fmt"
	"os"

	"github.com/brokerlab/brokerlab/ci/scenario/internal/spec"
	"github.com/brokerlab/brokerlab/internal/badinput"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/shape"
	"github.com/brokerlab/brokerlab/internal/units"
	"github.com/brokerlab/brokerlab/loadgen"
)

// setShape adds the ways in which a workload varies.
func setShape(load *loadgen.Workload, w spec.Workload) error {
	load.Pace, load.Sizes, load.PayloadPool, load.KeySkew = w.Pace, w.Sizes, w.PayloadPool, w.KeySkew
	load.Backlog = loadgen.Backlog{Messages: w.BacklogMessages(), Drain: w.BacklogDrain}
	if w.Subscriptions == 0 && w.OnQueues() {
		load.Subscriptions, load.ConsumeAfter = 1, true
	}
	if w.ReplayFile == "" {
		return nil
	}
	var err error
	if load.Replay, err = readReplay(w.ReplayFile); err != nil {
		return badinput.Mark(fmt.Errorf("replaying %s: %w", w.ReplayFile, err))
	}
	return nil
}

func readReplay(path string) (*shape.Replay, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return shape.ReadReplay(file, info.Size())
}

// checkBacklogFits spares the wait for a backlog that the disk's guard would cut short.
func (r *run) checkBacklogFits(roomBytes int64) error {
	if stored := r.spec.StoredBacklogBytes(); r.launches() && stored > roomBytes {
		return fmt.Errorf("the backlog takes %s with its replicas, and the disk that holds %s has room for %s; pass a smaller --backlog, or choose another disk with --out",
			units.FormatBytes(stored), r.dir, units.FormatBytes(roomBytes))
	}
	return nil
}

// sizesOf is empty where every message has one size.
func sizesOf(w spec.Workload) string {
	if w.ReplayFile != "" {
		return "replayed"
	}
	return w.Sizes.String()
}

func (r *run) shapeSettings() (settings []result.Setting) {
	add := func(name, value string) {
		settings = append(settings, result.Setting{Group: "workload", Name: name, Value: value})
	}
	w := r.spec.Workload
	if pace := w.Pace.String(); pace != "" {
		add("shape", units.FormatNumber(w.Rate)+" msg/s "+pace)
	}
	if sizes := sizesOf(w); sizes != "" {
		add("sizes", fmt.Sprintf("%s; %s on average, and at most %s", sizes, units.FormatBytes(int64(w.SizeBytes)), units.FormatBytes(int64(w.MaxSizeBytes))))
	}
	if w.BacklogBytes > 0 {
		add("backlog", fmt.Sprintf("%s, of which %.4g%% is to drain", units.ExactBytes(w.BacklogBytes), 100*w.BacklogDrain))
	}
	return settings
}
