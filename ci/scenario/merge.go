package scenario

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/brokerlab/brokerlab/ci/scenario/internal/shards"
	"github.com/brokerlab/brokerlab/ci/scenario/internal/spec"
	"github.com/brokerlab/brokerlab/internal/badinput"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/runfolder"
	"github.com/brokerlab/brokerlab/loadgen"
	"github.com/brokerlab/brokerlab/reports"
)

// shardsFolder, in a merged run, has a copy of each shard's folder.
const shardsFolder = "shards"

// Merge joins the run folders of shards, or the folders that hold those, into a
// new one. A missing shard keeps the run from passing, and one that is repeated
// or of another run is an error. Of the options it uses Dir and Progress.
func Merge(ctx context.Context, dirs []string, options Options) (Outcome, error) {
	folders, gaps, err := shards.Gather(dirs, scenarioFile)
	if err != nil {
		return Outcome{}, badinput.Mark(err)
	}
	// Only the rules of the verdict are needed, and this machine may not have the messages' files or the login.
	whole, _, err := spec.Load(spec.Source{Scenario: filepath.Join(folders[0].Dir, scenarioFile), WithoutLogin: true, Overrides: []spec.Override{
		{Key: "workload.payload_file"}, {Key: "workload.replay_file"},
	}})
	if err != nil {
		return Outcome{}, badinput.Mark(err)
	}
	out, err := runfolder.Make(options.Dir, whole.Name, scenarioFile, latencyFile, shardsFolder)
	if err != nil {
		return Outcome{}, err
	}
	for _, f := range folders {
		if options.Progress != nil {
			options.Progress(Progress{Stage: fmt.Sprintf("checking shard %d", f.Shard.Index)})
		}
		recheck(ctx, f, out.Dir)
	}
	merged := shards.Join(folders)
	if err = ctx.Err(); err == nil {
		err = mergeLatencies(merged, folders, out.Dir)
	}
	if err != nil {
		out.Discard()
		return Outcome{}, err
	}
	if len(gaps) == 0 {
		// The shares of the rate add up to it only roughly.
		merged.Load.Rate = whole.Workload.Rate
	}
	decide(merged, whole, slices.Concat(gaps, doubtsAboutShards(folders, merged.Merge, maxApart(whole.Workload))))
	if err := saveMerged(out.Dir, merged, folders); err != nil {
		return Outcome{}, err
	}
	return outcomeOf(out.Dir, merged, whole.Outcome), nil
}

// recheck judges a shard's history again, by itself: no other shard touched its
// topics, and no other clock has a time in it. This never improves the verdict.
func recheck(ctx context.Context, f shards.Folder, scratch string) {
	doubt := func(sentence string) {
		if f.Reasons = append(f.Reasons, sentence); f.Verdict == result.Pass {
			f.Verdict = result.Inconclusive
		}
	}
	report, err := checkHistory(ctx, f.Dir, scratch, shards.Prefix(f.Shard.RunID, f.Shard.Index))
	if err != nil {
		doubt(fmt.Sprintf("Its history could not be checked: %v.", err))
		return
	}
	saved := *f.Run
	f.Anomalies = nil
	addCheck(f.Run, report)
	f.Messages.Unsent, f.Messages.Uncommitted = saved.Messages.Unsent, saved.Messages.Uncommitted
	f.Reasons = slices.Concat(saved.Reasons, slices.DeleteFunc(f.Reasons, func(s string) bool { return slices.Contains(saved.Reasons, s) }))
	if f.Verdict != result.Fail && saved.Verdict != result.Pass {
		f.Verdict = saved.Verdict
	}
	if wasChecked := len(saved.Anomalies) > 0; wasChecked && f.Messages != saved.Messages {
		doubt("Its history has other counts of messages than its result.")
	}
}

func mergeLatencies(merged *result.Run, folders []shards.Folder, dir string) (err error) {
	var recordings []loadgen.Recording
	for _, f := range folders {
		file, err := os.Open(filepath.Join(f.Dir, latencyFile))
		if err != nil {
			return badinput.Mark(fmt.Errorf("shard %d: %w", f.Shard.Index, err))
		}
		defer func() { _ = file.Close() }()
		name := fmt.Sprintf("shard %d: %s", f.Shard.Index, file.Name())
		recordings = append(recordings, loadgen.Recording{Name: name, Latency: f.Latency, Timeline: f.Timeline, LatencyLog: file})
	}
	out, err := os.Create(filepath.Join(dir, latencyFile))
	if err != nil {
		return err
	}
	merged.Latency, merged.Timeline, err = loadgen.Merge(recordings, merged.Started, out)
	if _, ofTheDisk := errors.AsType[*fs.PathError](err); err != nil && !ofTheDisk {
		err = badinput.Mark(err)
	}
	return errors.Join(err, out.Close())
}

// doubtsAboutShards keeps loads that ran one after another from being added up as one.
func doubtsAboutShards(folders []shards.Folder, m *result.Merge, limit time.Duration) (doubts []string) {
	const advice = "so their figures are not those of one load. Check the machines' clocks, and allow more time before --start-at."
	for i, f := range folders {
		if !slices.Equal(f.Promise, folders[0].Promise) {
			doubts = append(doubts, fmt.Sprintf("Shard %d was promised something else than shard %d.", f.Shard.Index, folders[0].Shard.Index))
		}
		next := (f.Shard.Index + 1) % m.Count
		if f.Shard.NextLaterUS == nil && m.Count > 1 && folders[(i+1)%len(folders)].Shard.Index == next {
			doubts = append(doubts, fmt.Sprintf("Shard %d saw no sign that shard %d was running, %s", f.Shard.Index, next, advice))
		}
	}
	if m.ApartUS != nil && microseconds(*m.ApartUS) > limit {
		doubts = append(doubts, fmt.Sprintf("The shards began up to %v apart, where %v is allowed, %s", brief(microseconds(*m.ApartUS)), limit, advice))
	}
	return doubts
}

func saveMerged(dir string, merged *result.Run, folders []shards.Folder) error {
	for _, f := range folders {
		to := filepath.Join(dir, shardsFolder, strconv.Itoa(f.Shard.Index))
		if err := os.MkdirAll(to, 0o777); err != nil {
			return err
		}
		for _, name := range []string{"result.json", scenarioFile, historyFile, latencyFile} {
			// The verdict has said so already, if the history is missing.
			if err := linkOrCopy(filepath.Join(f.Dir, name), filepath.Join(to, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("keeping shard %d: %w", f.Shard.Index, err)
			}
		}
		if err := reports.Render(to, to); err != nil {
			return err
		}
	}
	if err := linkOrCopy(filepath.Join(folders[0].Dir, scenarioFile), filepath.Join(dir, scenarioFile)); err != nil {
		return err
	}
	if err := result.Save(dir, merged); err != nil {
		return err
	}
	return reports.Render(dir, dir)
}

// linkOrCopy links only a history, which is large and which nobody edits.
func linkOrCopy(from, to string) error {
	if filepath.Base(from) == historyFile && os.Link(from, to) == nil {
		return nil
	}
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }()
	out, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}
