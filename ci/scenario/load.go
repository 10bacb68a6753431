package scenario

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/chaos"
	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/loadgen"
)

const (
	watchEvery    = 50 * time.Millisecond
	progressEvery = 250 * time.Millisecond
	// interruptGrace is how long an interrupted run may go on draining and reading back.
	interruptGrace = 4 * time.Second
)

// measured is a load that has ended.
type measured struct {
	*loadgen.Measurements
	// last has the generator's own counts, for a run whose history goes unchecked.
	last loadgen.Progress
	// faults says what became of each of the scenario's.
	faults []chaos.Record
	usage  []reading
}

// load connects the clients within setup, and runs within ctx.
func (r *run) load(ctx, setup context.Context) (m *measured, err error) {
	historyOut, err := os.Create(filepath.Join(r.dir, historyFile))
	if err != nil {
		return nil, fmt.Errorf("starting the history: %w", err)
	}
	defer func() { err = errors.Join(err, historyOut.Close()) }()
	latencyOut, err := os.Create(filepath.Join(r.dir, latencyFile))
	if err != nil {
		return nil, fmt.Errorf("starting the latency log: %w", err)
	}
	defer func() { err = errors.Join(err, latencyOut.Close()) }()

	h, err := history.NewWriter(historyOut, r.workload.Header(r.destinations.Destinations, r.promise))
	if err != nil {
		return nil, err
	}
	generator, err := loadgen.Start(setup, r.driver, r.workload, h, latencyOut)
	if err != nil {
		return nil, err
	}

	if r.pulse != nil {
		r.pulse.Begin(generator.Started())
	}

	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	finished := make(chan struct{})
	m = new(measured)
	var latencyErr error
	go func() {
		defer close(finished)
		m.Measurements, latencyErr = generator.Finish(ctx)
	}()
	var scheduled sync.WaitGroup
	scheduled.Go(func() { m.usage = r.readUsage(ctx, generator) })
	if r.schedule != nil {
		scheduled.Go(func() { r.schedule(ctx, generator) })
	}
	faults := r.newExperiment(generator)
	if len(faults.schedule) > 0 {
		scheduled.Go(func() { faults.run(ctx) })
	}
	r.watch(ctx, generator, newDiskGuard(r, generator, h), finished, abandon)
	abandon()
	scheduled.Wait()
	m.faults, r.doubts = faults.records, append(r.doubts, faults.doubts...)
	chaos.WriteHistory(h, generator.Started(), m.faults)
	m.last = generator.Progress()
	if latencyErr != nil {
		r.notes = append(r.notes, fmt.Sprintf("%s is incomplete: %v.", latencyFile, latencyErr))
	}
	return m, h.Close()
}

// watch follows a load to its end, and stops it early when it must.
func (r *run) watch(ctx context.Context, g *loadgen.Generator, disk *diskGuard, finished <-chan struct{}, abandon func()) {
	defer disk.finish()
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	var crashed <-chan error
	if r.cluster != nil {
		crashed = r.cluster.Crashed()
	}
	interrupt, abandoned := r.options.Interrupt, ctx.Done()
	var graceEnds <-chan time.Time
	stop := func(why string) {
		r.doubts = append(r.doubts, fmt.Sprintf("The run was cut short after %.1f s: %s.", g.Progress().Elapsed.Seconds(), why))
		g.Stop()
	}
	for tick := 0; ; {
		select {
		case <-finished:
			if ctx.Err() != nil && abandoned != nil {
				stop("it was interrupted")
			}
			return
		case <-interrupt:
			stop("it was interrupted")
			interrupt, abandoned, graceEnds = nil, nil, time.After(interruptGrace)
		case <-abandoned:
			stop("it was interrupted")
			interrupt, abandoned = nil, nil
		case <-graceEnds:
			abandon()
		case err := <-crashed:
			stop(err.Error())
			abandoned = nil
			abandon()
		case <-r.exited:
			// Its inputs may never be answered, so there is nothing to wait for.
			stop("the application exited")
			interrupt, abandoned, graceEnds = nil, nil, time.After(interruptGrace)
		case <-ticker.C:
			p := g.Progress()
			if why := disk.check(p); why != "" && p.Phase == loadgen.Draining {
				// The schedule ran to its end, and what is still overdue is counted as unsent.
				g.Stop()
			} else if why != "" {
				stop(why)
			}
			if tick++; tick%int(progressEvery/watchEvery) == 1 {
				r.progress(Progress{Stage: string(p.Phase), Load: &p, Planned: r.spec.Workload.Length()})
			}
		}
	}
}
