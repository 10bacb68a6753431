package shards

import (
	"testing"

	"github.com/brokerlab/brokerlab/internal/result"
)

func foldersOf(runs ...result.Run) (folders []Folder) {
	for i, r := range runs {
		r.Shard = &result.Shard{Index: i, Count: len(runs)}
		folders = append(folders, Folder{Run: &r})
	}
	return folders
}

func TestOneShardsExcuseDoesNotCoverAnother(t *testing.T) {
	lost := func(verdict result.Verdict, count int64, excuse string) result.Run {
		return result.Run{Verdict: verdict, Anomalies: []result.Anomaly{{Kind: "lost", Count: count, Allowed: excuse != "", Excuse: excuse}}}
	}
	clean, excused, broken := lost(result.Pass, 0, ""), lost(result.Pass, 5, "A failover."), lost(result.Fail, 1, "")
	r := Join(foldersOf(excused, broken, lost(result.Inconclusive, 0, "")))
	if a := r.Anomalies[0]; r.Verdict != result.Fail || a.Count != 6 || a.Allowed || a.Excuse != "" {
		t.Errorf("got %s with %+v", r.Verdict, a)
	}
	r = Join(foldersOf(clean, excused))
	if a := r.Anomalies[0]; r.Verdict != result.Pass || a.Count != 5 || !a.Allowed {
		t.Errorf("got %s with %+v", r.Verdict, a)
	}
}

func TestFiguresWithoutAHistogramAreLeftOut(t *testing.T) {
	shard := result.Run{
		Queue: &result.Queue{Completed: 3, AfterCrash: result.Spread{Count: 1, P99: 7}, Tasks: new(result.Tasks)},
		Usage: new(result.Usage), Ownership: new(result.Ownership), Machine: result.Machine{Cores: 2},
	}
	r := Join(foldersOf(shard, shard))
	if *r.Queue != (result.Queue{Completed: 6}) || r.Usage != nil || r.Ownership != nil || r.Machine.Cores != 0 {
		t.Errorf("got %+v with %+v", r, r.Queue)
	}
}

func TestWhatHeldOneShardBackHeldTheRunBack(t *testing.T) {
	held := result.Run{Throttling: &result.Throttling{Seconds: 2, Replies: 3}, Ceiling: &result.Ceiling{Rate: 50, HeldS: 1}, PromiseUnknown: true}
	r := Join(foldersOf(held, result.Run{Ceiling: &result.Ceiling{Rate: 50}}))
	if *r.Throttling != *held.Throttling || *r.Ceiling != (result.Ceiling{Rate: 100, HeldS: 1}) || !r.PromiseUnknown {
		t.Errorf("got %+v and %+v", r.Throttling, r.Ceiling)
	}
}
