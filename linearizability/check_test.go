package linearizability

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// script is a history that a test can edit before it is checked.
type script struct {
	promise                history.Promise
	sends, acks, live, log []history.Event
	marks                  []history.Event
}

// healthy makes a legal history: producers take turns at random, each send
// overlaps its neighbours, and a key always goes to one partition.
func healthy(rng *rand.Rand, messages, producers, partitions int) *script {
	s := &script{marks: []history.Event{{Kind: history.CaughtUp}, {Kind: history.CaughtUp, View: 1}}}
	sequences, ends := make([]uint64, producers), make([]int64, partitions)
	for i := range messages {
		producer, key := rng.IntN(producers), rng.IntN(4*partitions)
		msg := history.NewMessageID(uint32(producer), sequences[producer])
		sequences[producer]++
		pos := history.Position{Partition: int32(key % partitions), Offset: ends[key%partitions]}
		// Transaction markers and the like leave gaps.
		ends[pos.Partition] += 1 + int64(rng.IntN(20)/19)
		applied := time.Duration(i+10) * time.Millisecond
		jitter := func() time.Duration { return time.Duration(rng.IntN(3000)) * time.Microsecond }
		began := applied - jitter()
		read := history.Event{Kind: history.Read, Outcome: history.OK, Msg: msg, Pos: pos, Key: uint32(key + 1), At: time.Hour}
		s.sends = append(s.sends, history.Event{Kind: history.Send, Msg: msg, At: began})
		s.acks = append(s.acks, history.Event{Kind: history.Complete, Outcome: history.OK, Msg: msg, Pos: pos, Began: began, At: applied + jitter()})
		s.log = append(s.log, read)
		read.View, read.At = 1, applied+jitter()
		s.live = append(s.live, read)
	}
	return s
}

func (s *script) reader(tb testing.TB) *history.Reader {
	tb.Helper()
	var file bytes.Buffer
	w, err := history.NewWriter(&file, history.Header{Topics: []string{"t"}, Subscriptions: 1, Promise: s.promise})
	if err != nil {
		tb.Fatal(err)
	}
	// Reads come first, since no check may rely on the order of processes.
	for _, events := range [][]history.Event{s.live, s.marks, s.log, s.acks, s.sends} {
		p := w.NewProcess()
		for i := range events {
			p.Record(&events[i])
		}
	}
	if err := w.Close(); err != nil {
		tb.Fatal(err)
	}
	r, err := history.NewReader(bytes.NewReader(file.Bytes()), int64(file.Len()))
	if err != nil {
		tb.Fatal(err)
	}
	return r
}

func (s *script) check(t *testing.T, options Options) *Report {
	t.Helper()
	return mustCheck(t, s.reader(t), options)
}

func mustCheck(tb testing.TB, h *history.Reader, options Options) *Report {
	tb.Helper()
	report, err := Check(tb.Context(), h, options)
	if err != nil {
		tb.Fatal(err)
	}
	return report
}

var tiny = Options{windowBits: 3, windowsPerShard: 2}

func (s *script) bothViews(edit func(reads []history.Event) []history.Event) {
	s.live, s.log = edit(s.live), edit(s.log)
}

func (s *script) drop(i int) {
	s.bothViews(func(r []history.Event) []history.Event { return slices.Delete(r, i, i+1) })
}

// repeatAtEnd appends message i to the log again, as a resend does.
func (s *script) repeatAtEnd(i int) {
	s.bothViews(func(r []history.Event) []history.Event {
		again := r[i]
		again.Pos.Offset = 1 << 20
		return append(r, again)
	})
}

// swap exchanges two messages in the log, with acknowledgements to match. The
// times allow either order, so only the order of sending is broken.
func (s *script) swap(i, j int) {
	s.bothViews(func(r []history.Event) []history.Event {
		r[i].Msg, r[j].Msg = r[j].Msg, r[i].Msg
		return r
	})
	s.acks[i].Msg, s.acks[j].Msg = s.acks[j].Msg, s.acks[i].Msg
}

func damage(e *history.Event) { e.Outcome, e.Msg, e.Key = history.Damaged, 0, 0 }

func (s *script) fault(c history.Cause) {
	s.marks = append(s.marks, history.Event{Kind: history.Fault, Cause: c})
}

type counts = map[Anomaly]int64

func nonZero(r *Report) counts {
	got := counts{}
	for _, f := range r.Findings {
		if f.Count > 0 {
			got[f.Anomaly] = f.Count
		}
	}
	return got
}

const scriptLength = 100

// Each edit is applied at a random message i, which is neither first nor last,
// of a history with one producer and one partition.
var edits = []struct {
	name    string
	edit    func(s *script, i int)
	verdict Verdict
	want    counts
}{
	{"nothing", func(*script, int) {}, Pass, nil},

	{"an acknowledged message is dropped", (*script).drop, Fail, counts{Lost: 1}},
	{"the last message is dropped", func(s *script, _ int) { s.drop(scriptLength - 1) }, Fail, counts{Lost: 1}},
	{"everything is dropped", func(s *script, _ int) { s.live, s.log = nil, nil }, Fail, counts{Lost: scriptLength}},
	{"a delivered message vanishes", func(s *script, i int) { s.log = slices.Delete(s.log, i, i+1) }, Fail, counts{Lost: 1}},
	{"a delivered message of unknown outcome vanishes", func(s *script, i int) {
		s.acks[i].Outcome, s.log = history.Unknown, slices.Delete(s.log, i, i+1)
	}, Fail, counts{Lost: 1}},
	{"a message of unknown outcome never lands", func(s *script, i int) {
		s.acks[i].Outcome = history.Unknown
		s.drop(i)
	}, Pass, nil},
	{"a send never completes, but lands", func(s *script, i int) { s.acks = slices.Delete(s.acks, i, i+1) }, Pass, nil},
	{"a message of unknown outcome lands after the drain", func(s *script, _ int) {
		s.acks[scriptLength-1].Outcome, s.live = history.Unknown, s.live[:scriptLength-1]
	}, Pass, nil},

	{"a message is written twice", (*script).repeatAtEnd, Fail, counts{Duplicate: 1}},
	{"a message is delivered twice", func(s *script, i int) { s.live = append(s.live, s.live[i]) }, Fail, counts{Rewound: 1}},

	{"two messages are swapped", func(s *script, i int) { s.swap(i, i+1) }, Fail, counts{Reordered: 1}},
	{"two deliveries are swapped", func(s *script, i int) { s.live[i], s.live[i+1] = s.live[i+1], s.live[i] },
		Fail, counts{Reordered: 1, Rewound: 1, Skipped: 1}},
	{"a message of unknown outcome lands late", func(s *script, i int) {
		s.swap(i, i+1)
		s.acks[i+1].Outcome = history.Unknown
	}, Pass, nil},
	{"a key strays to another partition", func(s *script, _ int) {
		last := scriptLength - 1
		for _, e := range []*history.Event{&s.acks[last], &s.live[last], &s.log[last]} {
			e.Pos.Partition, e.Key = 1, s.log[0].Key
		}
	}, Fail, counts{Reordered: 1}},

	{"a message is damaged", func(s *script, i int) { damage(&s.live[i]); damage(&s.log[i]) }, Fail, counts{Corrupt: 1}},
	{"a message is damaged in delivery", func(s *script, i int) { damage(&s.live[i]) }, Fail, counts{Corrupt: 1}},
	{"a message is damaged at rest", func(s *script, i int) { damage(&s.log[i]) }, Fail, counts{Corrupt: 1}},

	{"a subscription passes over a message", func(s *script, i int) { s.live = slices.Delete(s.live, i, i+1) }, Fail, counts{Skipped: 1}},
	{"a subscription misses the last message", func(s *script, _ int) { s.live = s.live[:scriptLength-1] }, Fail, counts{Skipped: 1}},
	{"a message was never sent", func(s *script, i int) {
		s.sends, s.acks = slices.Delete(s.sends, i, i+1), slices.Delete(s.acks, i, i+1)
	}, Fail, counts{Phantom: 1}},
	{"a refused message is in the log", func(s *script, i int) { s.acks[i].Outcome = history.Rejected }, Fail, counts{AbortedRead: 1}},

	{"an acknowledgement names another's offset", func(s *script, i int) { s.acks[i].Pos = s.acks[i+1].Pos }, Fail, counts{InconsistentOffset: 1}},
	{"every acknowledgement names an empty offset", func(s *script, _ int) {
		for i := range s.acks {
			s.acks[i].Pos.Offset += 1 << 40
		}
	}, Fail, counts{InconsistentOffset: scriptLength}},
	{"a loss hides behind dense offsets", func(s *script, i int) {
		s.drop(i)
		s.acks[i].Pos = s.acks[i+1].Pos
	}, Fail, counts{Lost: 1, InconsistentOffset: 1}},
	{"offsets go backwards", func(s *script, i int) {
		for _, r := range [][]history.Event{s.acks, s.live, s.log} {
			r[i].Pos, r[i+1].Pos = r[i+1].Pos, r[i].Pos
		}
		s.acks[i].Began, s.acks[i+1].Began = 0, 0
	}, Fail, counts{InconsistentOffset: 1, Rewound: 1, Skipped: 1}},

	{"a message is acknowledged before an earlier one is sent", func(s *script, i int) {
		s.acks[i].Began, s.acks[i].At = 0, s.acks[i-1].Began-time.Microsecond
	}, Fail, counts{NotLinearizable: 1}},
	{"a message is read before it is sent", func(s *script, i int) { s.live[i].At = 0 }, Fail, counts{NotLinearizable: 1}},

	{"the read-back stops short", func(s *script, i int) { s.log, s.marks = s.log[:i], s.marks[1:] }, Inconclusive, nil},
	{"the read-back stops short, past a hole", func(s *script, i int) {
		s.drop(i - 1)
		s.log, s.marks = s.log[:i], s.marks[1:]
	}, Fail, counts{Lost: 1}},
	{"a subscription stops short", func(s *script, i int) { s.live, s.marks = s.live[:i], s.marks[:1] }, Inconclusive, nil},
	{"nothing is acknowledged", func(s *script, _ int) { s.acks, s.live, s.log = nil, nil, nil }, Inconclusive, nil},

	{"loss was never ruled out", func(s *script, i int) {
		s.promise.NoLoss.Waived = true
		s.drop(i)
	}, Pass, counts{Lost: 1}},
	{"a weak setting without its fault", func(s *script, i int) {
		s.promise.NoLoss.Unless = []history.Cause{history.Failover}
		s.fault(history.Resend)
		s.drop(i)
	}, Fail, counts{Lost: 1}},
	{"a weak setting with its fault", func(s *script, i int) {
		s.promise.NoLoss.Unless = []history.Cause{history.Failover}
		s.fault(history.Failover)
		s.drop(i)
	}, Pass, counts{Lost: 1}},
	{"an excuse for loss is none for duplicates", func(s *script, i int) {
		s.promise.NoLoss.Waived = true
		s.repeatAtEnd(i)
	}, Fail, counts{Duplicate: 1}},
}

func TestEachEditGivesExactlyItsAnomaly(t *testing.T) {
	for _, c := range edits {
		t.Run(c.name, func(t *testing.T) {
			for seed := range uint64(8) {
				rng := rand.New(rand.NewPCG(seed, 0))
				s := healthy(rng, scriptLength, 1, 1)
				c.edit(s, 1+rng.IntN(scriptLength-3))
				r := s.check(t, tiny)
				if got := nonZero(r); r.Verdict != c.verdict || !maps.Equal(got, c.want) {
					t.Fatalf("seed %d: got %s with %v, want %s with %v; reasons: %q", seed, r.Verdict, got, c.verdict, c.want, r.Reasons)
				}
				if (r.Verdict == Pass) != (len(r.Reasons) == 0) {
					t.Fatalf("seed %d: verdict %s has reasons %q", seed, r.Verdict, r.Reasons)
				}
			}
		})
	}
}

func TestLegalHistoriesPassAndAreCoveredWhole(t *testing.T) {
	for seed := range uint64(10) {
		rng := rand.New(rand.NewPCG(seed, 1))
		n := int64(1 + rng.IntN(3000))
		options := Options{windowBits: 1 + rng.UintN(10), windowsPerShard: 1 + rng.IntN(50)}
		r := healthy(rng, int(n), 1+rng.IntN(5), 1+rng.IntN(9)).check(t, options)
		want := Counts{Sent: n, Acked: n, Received: n, ReadBack: n, Modelled: n}
		if r.Verdict != Pass || r.Counts != want {
			t.Fatalf("seed %d: got %s %q with %+v, want a pass with %+v", seed, r.Verdict, r.Reasons, r.Counts, want)
		}
	}
}

func TestPorcupineCoversATenthOfALongHistory(t *testing.T) {
	const n = 50_000
	s := healthy(rand.New(rand.NewPCG(1, 1)), n, 3, 5)
	s.drop(n / 2)
	r := s.check(t, Options{windowBits: 6, porcupineBudget: 100})
	if r.Counts.Modelled < n/10 || r.Counts.Modelled > n/9 {
		t.Errorf("porcupine covered %d of %d messages, want a tenth", r.Counts.Modelled, n)
	}
	if got := nonZero(r); !maps.Equal(got, counts{Lost: 1}) {
		t.Errorf("found %v, want the one lost message", got)
	}
}

func TestAFindingShowsItsEvidence(t *testing.T) {
	s := healthy(rand.New(rand.NewPCG(1, 1)), 10, 1, 1)
	s.log = slices.Delete(s.log, 4, 5)
	example := s.check(t, Options{}).Findings[0].Examples[0]
	place := fmt.Sprintf("partition 0 offset %d", s.acks[4].Pos.Offset)
	all := example.Text + "\n" + strings.Join(example.Evidence, "\n")
	for _, want := range []string{"p0#4 was acknowledged, but is not in the log", "p0#4 sent", "acknowledged at " + place, "subscription 1 at " + place} {
		if !strings.Contains(all, want) {
			t.Errorf("missing %q in:\n%s", want, all)
		}
	}
}

func TestALostMessageIsNotCalledAcknowledgedWithoutAnOffset(t *testing.T) {
	s := healthy(rand.New(rand.NewPCG(1, 1)), 10, 1, 1)
	s.acks[4].Pos.Offset = history.NoOffset
	s.drop(4)
	if example := s.check(t, Options{}).Findings[0].Examples[0]; strings.Contains(fmt.Sprint(example), "acknowledged") {
		t.Errorf("got %q", example)
	}
}

func TestAMalformedHistoryIsAnError(t *testing.T) {
	for want, edit := range map[string]func(*script){
		"sent twice":        func(s *script) { s.sends = append(s.sends, s.sends[0]) },
		"ends twice":        func(s *script) { s.acks = append(s.acks, s.acks[0]) },
		"not in the header": func(s *script) { s.live[0].View = 2 },
	} {
		s := healthy(rand.New(rand.NewPCG(1, 1)), 10, 1, 1)
		edit(s)
		if _, err := Check(t.Context(), s.reader(t), Options{TempDir: t.TempDir()}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one with %q", err, want)
		}
	}
}
