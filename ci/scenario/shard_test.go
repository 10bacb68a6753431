package scenario

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brokerlab/brokerlab/internal/result"
)

// runShards runs three at once. Prepare may change each before it runs.
func runShards(t *testing.T, whole *Scenario, prepare func(share *Scenario, options *Options)) (dirs []string) {
	t.Helper()
	parent, start := t.TempDir(), time.Now()
	var running sync.WaitGroup
	for index := range 3 {
		share, err := whole.Share(Shard{Index: index, Count: 3, RunID: "test", StartAt: start})
		if err != nil {
			t.Fatal(err)
		}
		options := Options{Dir: filepath.Join(parent, strconv.Itoa(index))}
		if dirs = append(dirs, options.Dir); prepare != nil {
			prepare(share, &options)
		}
		running.Go(func() {
			if _, err := share.Run(t.Context(), options); err != nil {
				t.Errorf("shard %d: %v", index, err)
			}
		})
	}
	if running.Wait(); t.Failed() {
		t.FailNow()
	}
	return dirs
}

func mustLoad(t *testing.T, dir string) *result.Run {
	t.Helper()
	r, err := result.Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func mustMerge(t *testing.T, want result.Verdict, reason string, dirs ...string) *result.Run {
	t.Helper()
	outcome, err := Merge(t.Context(), dirs, Options{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	r := mustLoad(t, outcome.Dir)
	if r.Verdict != want || reason != "" && !hasSentence(r.Reasons, reason) {
		t.Fatalf("the verdict is %s for %q, want %s for %q", r.Verdict, r.Reasons, want, reason)
	}
	return r
}

// edited copies a shard's folder, and changes one file of the copy. Nil deletes it.
func edited(t *testing.T, dir, file string, edit func(string) string) string {
	t.Helper()
	to := t.TempDir()
	path := filepath.Join(to, file)
	err := os.CopyFS(to, os.DirFS(dir))
	before, readErr := os.ReadFile(path)
	if err = errors.Join(err, readErr, os.Remove(path)); err != nil {
		t.Fatal(err)
	}
	if edit == nil {
		return to
	}
	after := edit(string(before))
	if err := os.WriteFile(path, []byte(after), 0o666); err != nil || after == string(before) {
		t.Fatalf("%s was not changed (%v)", file, err)
	}
	return to
}

func replacing(old, with string) func(string) string {
	return func(text string) string { return strings.Replace(text, old, with, 1) }
}

func TestThreeShardsMergeToTheCountsOfOneProcess(t *testing.T) {
	t.Parallel()
	for name, settings := range map[string][]string{
		"by partition": {"workload.partitions=7", "workload.keys=100", "workload.subscriptions=2", "workload.producers=3", "workload.consumers=3"},
		"by topic":     {"workload.topics=4", "workload.partitions=2", "workload.assignment=fixed", "workload.shape=ramp", "workload.arrivals=poisson"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url := tamperedBroker(t, tampering{})
			whole := quick(t, append(settings, "target="+url, "workload.rate=1000", "workload.warmup=100ms")...)
			one, dirs := mustRun(t, whole, result.Pass), runShards(t, whole, nil)
			merged := mustMerge(t, result.Pass, "", filepath.Dir(dirs[0]))
			if merged.Messages != one.Messages || merged.Load != one.Load || merged.Messages.Sent < 400 {
				t.Errorf("merged %+v of %+v, and one process has %+v of %+v", merged.Messages, merged.Load, one.Messages, one.Load)
			}
			if got, want := merged.Latency, one.Latency; got.Publish.Count != want.Publish.Count || got.EndToEnd.Count != want.EndToEnd.Count {
				t.Errorf("merged %d and %d latencies, want %d and %d", got.Publish.Count, got.EndToEnd.Count, want.Publish.Count, want.EndToEnd.Count)
			}
			if got, want := merged.Throughput.OfferedPerS, one.Throughput.OfferedPerS; got != want {
				t.Errorf("%v messages a second were offered, want %v", got, want)
			}
			var due, received int64
			for _, interval := range merged.Timeline {
				due, received = due+interval.Due, received+interval.Received
			}
			if due != one.Messages.Sent || received != one.Messages.Received {
				t.Errorf("the timeline has %d due and %d received", due, received)
			}
			samePlace := func(a, b result.PartitionLoad) bool { return a.Topic == b.Topic && a.Partition == b.Partition }
			if !slices.EqualFunc(merged.Skew.Partitions, one.Skew.Partitions, samePlace) {
				t.Errorf("the partitions are %+v, want those of %+v", merged.Skew, one.Skew)
			}

			conn, err := kgo.NewClient(kgo.SeedBrokers(strings.TrimPrefix(url, "kafka://")))
			if err != nil {
				t.Fatal(err)
			}
			defer conn.Close()
			if topics, err := kadm.NewClient(conn).ListTopics(t.Context()); err != nil || len(topics) > 0 {
				t.Errorf("the shards left %v (%v)", topics.Names(), err)
			}
		})
	}
}

func TestShardsThatReplayAFileMergeWithoutIt(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "lines")
	if err := os.WriteFile(file, []byte("a\nbb\nccc\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	whole, err := Load(Source{Overrides: []Override{
		{Key: "target", Value: tamperedBroker(t, tampering{})}, {Key: "workload.replay_file", Value: file}, {Key: "workload.subscriptions", Value: "0"},
		{Key: "workload.rate", Value: "300"}, {Key: "workload.warmup", Value: "0s"}, {Key: "workload.duration", Value: "1s"}, {Key: "workload.max_lag", Value: "1m"},
	}})
	if err != nil {
		t.Fatal(err)
	}
	dirs := runShards(t, whole, nil)
	if err := os.Remove(file); err != nil {
		t.Fatal(err)
	}
	if r := mustMerge(t, result.Pass, "", dirs...); r.Messages.ReadBack != 300 {
		t.Errorf("got %+v", r.Messages)
	}
	other := edited(t, dirs[2], "result.json", replacing(`"payload_sha256": "`, `"payload_sha256": "0`))
	if _, err := Merge(t.Context(), []string{dirs[0], dirs[1], other}, Options{Dir: t.TempDir()}); err == nil || !strings.Contains(err.Error(), "payload's checksum") {
		t.Errorf("another file gives %v", err)
	}
}

func TestAMessageLostOnOneShardFailsTheMerge(t *testing.T) {
	t.Parallel()
	// Pulses go one at a time, so the batch that is cut is the workload's.
	url := tamperedBroker(t, once(dropFirst))
	dirs := runShards(t, quick(t, "target="+url, "workload.rate=900", "workload.idempotence=false", "workload.linger=20ms"), nil)
	loser := slices.IndexFunc(dirs, func(dir string) bool { return mustLoad(t, dir).Verdict == result.Fail })
	named := "Shard " + strconv.Itoa(loser) + ": "
	r := mustMerge(t, result.Fail, named+"Found, and not allowed: 1 lost", dirs...)
	if a := anomaly(t, r, "lost"); a.Count != 1 || a.Allowed || len(a.Examples) != 1 || !strings.HasPrefix(a.Examples[0].Text, named) {
		t.Errorf("got %+v", a)
	}
	// A broken promise outranks a missing shard, and the history outranks the result beside it.
	mustMerge(t, result.Fail, "is missing", edited(t, dirs[loser], "result.json", replacing(`"verdict": "fail"`, `"verdict": "pass"`)))
}

func TestShardsThatDoNotMakeARunAreNamed(t *testing.T) {
	t.Parallel()
	whole := quick(t, "target="+tamperedBroker(t, tampering{}), "workload.rate=300", "workload.assignment=fixed", "expect.publish_max=1h")
	dirs := runShards(t, whole, nil)
	if merged := mustMerge(t, result.Pass, "", dirs[2], dirs[0], dirs[1]); len(merged.Thresholds) != 1 || len(mustLoad(t, dirs[0]).Thresholds) != 0 {
		t.Errorf("the thresholds of the whole are %+v, and a shard is to have none", merged.Thresholds)
	}
	half := func(text string) string { return text[:len(text)/2] }
	for reason, first := range map[string]string{
		"Shard 0/3 is missing":                       edited(t, dirs[0], "result.json", nil),
		"Shard 0: Its history could not be checked":  edited(t, dirs[0], historyFile, half),
		"Shard 0: Its history could not be checked:": edited(t, dirs[0], historyFile, nil),
		"is of other topics": edited(t, dirs[0], historyFile, func(string) string {
			other, _ := os.ReadFile(filepath.Join(dirs[1], historyFile))
			return string(other)
		}),
		"Shard 0: Its history has other counts":    edited(t, dirs[0], "result.json", replacing(`"sent": 100`, `"sent": 101`)),
		"Shard 0 saw no sign that shard 1 was":     edited(t, dirs[0], "result.json", replacing(`"next_later_us"`, `"unknown"`)),
		"Shard 1 was promised something else than": edited(t, dirs[0], "result.json", replacing(`"promise": [`, `"promise": ["More.",`)),
	} {
		mustMerge(t, result.Inconclusive, reason, first, dirs[1], dirs[2])
	}
	for says, first := range map[string]string{
		"shard 1 is repeated":                 dirs[1],
		"is not a shard":                      edited(t, dirs[0], "result.json", replacing(`"shard"`, `"unknown"`)),
		"claims to be shard 7/3":              edited(t, dirs[0], "result.json", replacing(`"index": 0`, `"index": 7`)),
		`its run id is "other" and not "test`: edited(t, dirs[0], "result.json", replacing(`"run_id": "test"`, `"run_id": "other"`)),
		"its start is":                        edited(t, dirs[0], "result.json", replacing(`"start_at": "2`, `"start_at": "3`)),
		`has "rate: 301" where the other has`: edited(t, dirs[0], scenarioFile, replacing("rate: 300", "rate: 301")),
		"latencies tagged publish":            edited(t, dirs[0], latencyFile, replacing("Tag=publish,", "#")),
		"is damaged":                          edited(t, dirs[0], latencyFile, replacing(",HIST", ",H!ST")),
	} {
		out := filepath.Join(t.TempDir(), "out")
		_, err := Merge(t.Context(), []string{first, dirs[1], dirs[2]}, Options{Dir: out})
		if !errors.Is(err, ErrBadInput) || !strings.Contains(err.Error(), says) || !strings.Contains(err.Error(), first) {
			t.Errorf("got %v, want to hear of %s that %q", err, first, says)
		}
		if _, err := os.Stat(out); err == nil {
			t.Errorf("%q left a folder", says)
		}
	}
}

func TestSkewedClocksChangeNoCheckAndAreFoundOut(t *testing.T) {
	t.Parallel()
	const skew = 1500 * time.Millisecond
	whole := quick(t, "target="+tamperedBroker(t, tampering{}), "workload.rate=300", "workload.assignment=fixed")
	begun := make(chan struct{})
	begin := sync.OnceFunc(func() { close(begun) })
	dirs := runShards(t, whole, func(share *Scenario, options *Options) {
		switch share.shard.Index {
		case 0:
			options.Progress = func(p Progress) {
				if p.Load != nil || p.Stage == "cleaning up" {
					begin()
				}
			}
		case 1:
			// This clock is so slow that the first shard's load is over before this one's begins.
			share.shard.now = func() time.Time { <-begun; return share.shard.StartAt.Add(-skew) }
		}
	})
	merged := mustMerge(t, result.Pass, "", dirs...)
	if apart := microseconds(*merged.Merge.ApartUS); apart < skew || merged.Messages.Received != 300 {
		t.Errorf("the shards are said to be %v apart, with %+v", apart, merged.Messages)
	}

	var strict, moved []string
	for i, dir := range dirs {
		strict = append(strict, edited(t, dir, scenarioFile, replacing("max_lag: 1m", "max_lag: 1s")))
		// Every reading of a wall clock that a shard saved moves by centuries.
		dir = edited(t, dir, "result.json", replacing(`"started": "20`, `"started": "2`+strconv.Itoa(i+1)))
		moved = append(moved, edited(t, dir, latencyFile, func(text string) string { return strings.ReplaceAll(text, "Time: ", "Time: "+strconv.Itoa(i+1)) }))
	}
	mustMerge(t, result.Inconclusive, "apart, where 1s is allowed", strict...)
	if again := mustMerge(t, result.Pass, "", moved...); !reflect.DeepEqual(again, merged) {
		t.Errorf("with other clocks the merge is\n%+v, and not\n%+v", again, merged)
	}
}

func TestWhatCannotBeShardedIsRefused(t *testing.T) {
	t.Parallel()
	url := "target=" + tamperedBroker(t, tampering{})
	good := Shard{Count: 3, RunID: "test", StartAt: time.Now()}
	with := func(change func(*Shard)) Shard { s := good; change(&s); return s }
	for _, c := range []struct {
		says     string
		shard    Shard
		settings []string
	}{
		{"runs already", good, nil},
		{"capacity search", good, []string{url, "workload.rate=search", "ceiling.rate=1000"}},
		{"faults cannot", good, []string{url, "faults=[{at: 0s, do: crash-consumer, for: 100ms}]"}},
		{"random seed", good, []string{url, "seed=random"}},
		{"pipeline", good, []string{url, "workload.pattern=pipeline"}},
		{"a backlog", good, []string{url, "workload.backlog=10KiB"}},
		{"a hot key", good, []string{url, "workload.keys=100", "workload.key_order=zipf"}},
		{"a whole topic", good, []string{url, "workload.pattern=queue"}},
		{"as many partitions", good, []string{url, "workload.partitions=2"}},
		{"as many keys", good, []string{url, "workload.keys=2"}},
		{"0/3 to 2/3, and there is no 3/3", with(func(s *Shard) { s.Index = 3 }), []string{url}},
		{"from 1 to 256", with(func(s *Shard) { s.Count = 0 }), []string{url}},
		{"names of topics", with(func(s *Shard) { s.RunID = "a.b" }), []string{url}},
		{"ago by this machine's clock", with(func(s *Shard) { s.StartAt = s.StartAt.Add(-time.Hour) }), []string{url}},
		{"from now by this machine's clock", with(func(s *Shard) { s.StartAt = s.StartAt.Add(9 * time.Hour) }), []string{url}},
	} {
		share, err := quick(t, c.settings...).Share(c.shard)
		if err == nil {
			_, err = share.Run(t.Context(), Options{Dir: t.TempDir()})
		}
		if !errors.Is(err, ErrBadInput) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("got %v, want %q", err, c.says)
		}
	}
}
