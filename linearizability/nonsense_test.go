package linearizability

import (
	"bytes"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// A broker can say anything, and a check must still end in a verdict.
func TestEventsThatMakeNoSenseStillGetAVerdict(t *testing.T) {
	offsets := []int64{history.NoOffset, 0, 1, 2, 3, 9, 70, -5, math.MaxInt64, math.MinInt64}
	rapid.Check(t, func(rt *rapid.T) {
		rng := rand.New(rand.NewPCG(rapid.Uint64().Draw(rt, "seed"), 0))
		var file bytes.Buffer
		w, err := history.NewWriter(&file, history.Header{
			Subscriptions: 1, NoReadBack: rng.IntN(2) == 0,
			Views:   []history.ViewSpec{{Sharing: history.Sharing(rng.IntN(4)), Processes: true}},
			Promise: history.Promise{Retention: rng.IntN(2) == 0, Compaction: rng.IntN(2) == 0},
		})
		if err != nil {
			rt.Fatal(err)
		}
		processes := []*history.Process{w.NewProcess(), w.NewProcess()}
		var sent, completed history.MessageID
		for range 200 {
			began := time.Duration(rng.IntN(50)-2) * time.Microsecond
			e := history.Event{
				Kind: history.Kind(1 + rng.IntN(int(history.Invariant))), Outcome: history.Outcome(max(1, rng.IntN(8)-3)), View: 1,
				Began: began, At: began + time.Duration(rng.IntN(5))*time.Microsecond,
				Msg: history.MessageID(rng.IntN(8)), Output: history.MessageID(rng.IntN(8)), Txn: history.TxnID(1 + rng.IntN(6)),
				Pos: history.Position{Offset: offsets[rng.IntN(len(offsets))]},
				Tag: rng.Uint64N(3), Key: rng.Uint32N(3), Generation: rng.Int32N(3),
			}
			switch {
			case rng.IntN(4) == 0:
				e.Kind = history.Read
			case e.Kind == history.Send:
				e.Msg, sent = sent, sent+1
			case e.Kind == history.Complete:
				e.Msg, completed = completed, completed+1
			}
			processes[rng.IntN(2)].Record(&e)
		}
		if err := w.Close(); err != nil {
			rt.Fatal(err)
		}
		h, err := history.Parse(file.Bytes())
		if err != nil {
			rt.Fatal(err)
		}
		if r := mustCheck(t, h, drawOptions(rt)); r.Verdict != Fail || strings.Contains(r.String(), "Porcupine found") {
			rt.Fatal(r)
		}
	})
}
