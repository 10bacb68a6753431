package scenario

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/ci/scenario/internal/pulse"
	"github.com/brokerlab/brokerlab/ci/scenario/internal/shards"
	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/badinput"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/runfolder"
	"github.com/brokerlab/brokerlab/linearizability"
	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/loadgen"
	"github.com/brokerlab/brokerlab/reports"
)

const (
	teardownTimeout          = 30 * time.Second
	abandonedTeardownTimeout = 3 * time.Second
)

// The files of a run folder that this package writes itself.
const (
	scenarioFile = "scenario.yaml"
	historyFile  = "history.bin"
	latencyFile  = "latency.hlog"
)

// Options say where a run goes and who follows it.
type Options struct {
	// Dir is the run folder. Empty means a new one under ./brokerlab-runs.
	Dir string
	// Binary is the brokerlab command, which serves the reference broker. Without
	// it that runs in this process, where it cannot be paused or given a failing disk.
	Binary string
	// Command is shown in the report as the way to repeat the run.
	Command string
	// Progress, if set, is called a few times a second, one call at a time.
	Progress func(Progress)
	// Interrupt, once closed, ends the load and allows a few seconds to read it
	// back. Ending the context allows none. Either leaves a report.
	Interrupt <-chan struct{}
	// SpentBytes is what earlier runs have taken of the scenario's ceiling on bytes.
	SpentBytes int64
}

// Progress is where a run has got to.
type Progress struct {
	// Stage is a few words, such as "launching" or "measuring".
	Stage string
	// Load is nil outside the load. Planned is how long that is to last.
	Load    *loadgen.Progress
	Planned time.Duration
	// Fault, if set, is a line about a fault that has just struck or ended, and stands alone.
	Fault string
}

// Outcome is a run that has a report, whatever its verdict.
type Outcome struct {
	Dir     string
	Verdict linearizability.Verdict
	// AsExpected means that the run gave the verdict and the anomalies that its
	// scenario states. One that states no verdict expects a pass.
	AsExpected bool
	// Reasons are sentences on why it did not pass.
	Reasons []string
	// Anomalies counts those that were found, whether allowed or not.
	Anomalies map[linearizability.Anomaly]int64
	// SpentBytes is what the run took of its ceiling on bytes, and zero without one.
	SpentBytes int64
}

// run is the state of one call of Run.
type run struct {
	*Scenario
	options    Options
	dir        string
	progressMu sync.Mutex

	// cluster is nil for a target that was not launched.
	cluster      *testbed.Cluster
	url          string
	driver       client.Driver
	prefix       string
	workload     loadgen.Workload
	destinations client.Spec
	deployment   client.Deployment
	promise      history.Promise
	// pulse is nil unless the run is a shard.
	pulse *pulse.Link
	// application is nil without one. The first of its instances to exit ends the set-up, or comes by exited.
	application *testbed.Application
	endSetup    context.CancelCauseFunc
	exited      chan testbed.Exit

	// doubts keep the run from passing, and notes are warnings. Both are sentences.
	doubts, notes []string
}

// Run makes the run and saves its folder. It leaves no process running and no
// topic behind. An error means that there is no report.
func (s *Scenario) Run(ctx context.Context, options Options) (Outcome, error) {
	if s.spec.Workload.Search {
		return Outcome{}, badinput.Mark(errors.New("the scenario asks for a capacity search, which is many runs; give it a rate, or use package capacity"))
	}
	folder, err := runfolder.Make(options.Dir, s.spec.Name, s.files()...)
	if err != nil {
		return Outcome{}, err
	}
	dir := folder.Dir
	r := &run{Scenario: s, options: options, dir: dir, prefix: "brokerlab-" + strings.ToLower(rand.Text()[:10]), exited: make(chan testbed.Exit, 1)}
	if s.shard != nil {
		r.prefix = shards.Prefix(s.shard.RunID, s.shard.Index)
	}
	r.prefix = s.spec.Guest.Prefix + r.prefix
	load, err := r.measure(ctx)
	if load == nil {
		folder.Discard()
		return Outcome{}, scrubbed{err, s}
	}
	var report *linearizability.Report
	if err == nil {
		r.stage("checking")
		report, err = checkHistory(ctx, dir, dir, "")
	}
	if ctx.Err() != nil && err != nil {
		r.doubts = append(r.doubts, "The history was not checked, since the run was abandoned.")
	} else if err != nil {
		r.doubts = append(r.doubts, fmt.Sprintf("The history was not checked: %v.", err))
	}

	saved := r.result(load, report)
	if err := result.Save(dir, saved); err != nil {
		return Outcome{}, err
	}
	if err := reports.Render(dir, dir); err != nil {
		return Outcome{}, err
	}
	outcome := outcomeOf(dir, saved, s.spec.Outcome)
	outcome.SpentBytes = r.spentBytes(load.Measurements)
	return outcome, nil
}

func (s *Scenario) files() []string {
	if s.spec.HasApplication() {
		return []string{scenarioFile, historyFile, latencyFile, outputFile, oddInputsFile}
	}
	return []string{scenarioFile, historyFile, latencyFile}
}

// scrubbed is an error that may quote another program.
type scrubbed struct {
	error
	scenario *Scenario
}

func (s scrubbed) Error() string { return s.scenario.scrub(s.error.Error()) }
func (s scrubbed) Unwrap() error { return s.error }

// measure holds the target for no longer than the load needs it. It returns no
// measurements if the load never began.
func (r *run) measure(ctx context.Context) (*measured, error) {
	setup, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	r.endSetup = cancel
	go func() {
		select {
		case <-r.options.Interrupt:
			cancel(nil)
		case <-setup.Done():
		}
	}()

	var load *measured
	err := r.setUp(setup)
	if err == nil {
		load, err = r.load(ctx, setup)
	}
	if load != nil && r.shard != nil {
		r.linger(setup, load.Started)
	}
	switch {
	case load != nil:
	case r.application != nil && ctx.Err() == nil && !errors.Is(context.Cause(setup), context.Canceled):
		err = r.explainSilence(cmp.Or(context.Cause(setup), err))
	case setup.Err() != nil:
		err = errors.New("interrupted before the load began")
	case errors.Is(err, errors.ErrUnsupported):
		err = badinput.Mark(err)
	}
	if leftover := r.tearDown(ctx); leftover != nil && load == nil {
		err = fmt.Errorf("%w; also, %w", err, leftover)
	} else if leftover != nil {
		r.notes = append(r.notes, fmt.Sprintf("The run could not clean up after itself: %v.", leftover))
	}
	return load, err
}

func (r *run) setUp(ctx context.Context) (err error) {
	if r.workload, err = workloadOf(r.spec, r.prefix); err != nil {
		return err
	}
	if err := r.fitGuest(); err != nil {
		return err
	}
	if r.spec.HasApplication() {
		if err := r.fitApplication(); err != nil {
			return err
		}
	}
	room, err := checkRoom(r.dir)
	if err != nil {
		return err
	}
	if err := r.checkBacklogFits(room); err != nil {
		return err
	}
	if r.destinations = clientSpecOf(r.spec, r.workload, r.prefix, room); r.spec.HasApplication() {
		r.nameApplicationDestinations()
	}
	if err := os.WriteFile(filepath.Join(r.dir, scenarioFile), r.YAML(), 0o666); err != nil {
		return fmt.Errorf("saving the scenario: %w", err)
	}
	r.url = r.spec.Target.URL
	if r.launches() {
		r.stage("launching")
		options := r.testbedOptions()
		options.Binary, options.Dir, options.LogDir = cmp.Or(r.spec.Target.Binary, r.options.Binary), r.dir, filepath.Join(r.dir, runfolder.Logs)
		if r.cluster, err = testbed.Launch(ctx, options); err != nil {
			return err
		}
		r.url = r.cluster.URL()
	}
	r.stage("connecting")
	if r.shard != nil {
		if err := r.joinShards(ctx); err != nil {
			return err
		}
	}
	if r.driver, err = r.open(ctx, r.url); err != nil {
		return err
	}
	if err := r.preflight(ctx); err != nil {
		return err
	}
	if r.deployment, err = r.driver.Provision(ctx, r.destinations); err != nil {
		return err
	}
	r.promise = promiseOf(r.spec, r.deployment)
	return cmp.Or(r.fitDeployment(), r.checkExisting(ctx))
}

func (r *run) tearDown(ctx context.Context) (err error) {
	if r.application != nil {
		// It goes first, so that it can leave its group.
		ended := r.application.Close()
		defer func() { err = errors.Join(ended, err) }()
	}
	if r.driver != nil {
		defer r.driver.Close()
	}
	if r.cluster != nil {
		return r.cluster.Close()
	}
	if r.driver == nil && r.pulse == nil {
		return nil
	}
	r.stage("cleaning up")
	// A good guest cleans up even when the run is abandoned, though not for long.
	cleanUp, cancel := context.WithTimeout(context.WithoutCancel(ctx), teardownTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(abandonedTeardownTimeout, cancel) })()
	if r.driver != nil {
		err = r.driver.Teardown(cleanUp)
	}
	if r.pulse != nil {
		err = errors.Join(err, r.pulse.Leave(cleanUp))
	}
	if err != nil {
		return fmt.Errorf("topics named %s-* may be left: %w", r.prefix, err)
	}
	return nil
}

func (r *run) stage(name string) { r.progress(Progress{Stage: name}) }

func (r *run) progress(p Progress) {
	r.progressMu.Lock()
	defer r.progressMu.Unlock()
	if r.options.Progress != nil {
		r.options.Progress(p)
	}
}

// checkHistory refuses a history whose topics do not have the run's name in theirs, if it is given one.
func checkHistory(ctx context.Context, dir, scratch, prefix string) (*linearizability.Report, error) {
	file, err := os.Open(filepath.Join(dir, historyFile))
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	h, err := history.NewReader(file, info.Size())
	if err != nil {
		return nil, err
	}
	if topics := h.Header.Topics; prefix != "" && (len(topics) == 0 || !strings.Contains(topics[0], prefix+"-")) {
		return nil, fmt.Errorf("%s is of other topics than %s-*", file.Name(), prefix)
	}
	return linearizability.Check(ctx, h, linearizability.Options{TempDir: scratch})
}
