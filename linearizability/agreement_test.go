package linearizability

import (
	"fmt"
	"strings"
	"testing"

	"github.com/anishathalye/porcupine"
	"pgregory.net/rapid"
)

// Each test here draws a small history that may or may not be legal. It gives
// the whole of it to porcupine, under a plain model that shares nothing with the
// checker's, and expects the linear checks alone to reach the same answer.

const openEnded = 1000

// trial is one history, both as a sketch and as operations.
type trial struct {
	*rapid.T
	text strings.Builder
	ops  []porcupine.Operation
}

func (t *trial) line(format string, args ...any) { fmt.Fprintf(&t.text, format+"\n", args...) }

func (t *trial) span(around int) (from, to int) {
	from = 1 + around + rapid.IntRange(0, 4).Draw(t.T, "start")
	return from, from + rapid.IntRange(0, 3).Draw(t.T, "length")
}

func (t *trial) op(input any, from, to int) {
	t.ops = append(t.ops, porcupine.Operation{Input: input, Call: int64(from), Return: int64(to)})
}

func agree(t *testing.T, model porcupine.Model, draw func(*trial), anomalies ...Anomaly) {
	t.Helper()
	outcomes := map[bool]int{}
	rapid.Check(t, func(rt *rapid.T) {
		for range 4 {
			tr := &trial{T: rt}
			draw(tr)
			r, linear := checkSketch(t, tr.text.String()), true
			for _, a := range anomalies {
				linear = linear && finding(r, a).Count == 0
			}
			whole := porcupine.CheckOperations(model, tr.ops)
			if linear != whole || strings.Contains(r.String(), "Porcupine found") {
				rt.Fatalf("porcupine says legal=%v of\n%s\nand the checker says:\n%v", whole, &tr.text, r)
			}
			outcomes[whole]++
		}
	})
	if min(outcomes[true], outcomes[false]) < 40 {
		t.Errorf("the histories are one-sided: %v", outcomes)
	}
}

func TestTheLogSweepAgreesWithPorcupine(t *testing.T) {
	type (
		appended string
		contains string
		equals   string
	)
	list := porcupine.Model{Init: func() any { return "" }, Step: func(state, input, _ any) (bool, any) {
		switch log := state.(string); input := input.(type) {
		case appended:
			return true, log + string(input)
		case contains:
			return strings.Contains(log, string(input)), log
		default:
			return log == string(input.(equals)), log
		}
	}}
	agree(t, list, func(tr *trial) {
		log, readBack := "", "log"
		for i := range rapid.IntRange(1, 6).Draw(tr.T, "messages") {
			msg := string(rune('a' + i))
			from, to := tr.span(i)
			tr.line("%d send %s msg=%s", from, msg, msg)
			if rapid.IntRange(0, 3).Draw(tr.T, "in doubt") == 3 {
				to = openEnded
			} else {
				tr.line("%d complete %s msg=%s offset=%d", to, msg, msg, i)
			}
			tr.op(appended(msg), from, to)
			if rapid.Bool().Draw(tr.T, "read") {
				_, at := tr.span(i + 1)
				tr.line("%d read reader-%s msg=%s offset=%d", at, msg, msg, i)
				tr.op(contains(msg), at, at)
			}
			log, readBack = log+msg, fmt.Sprintf("%s %s=%d", readBack, msg, i)
		}
		tr.line("%s", readBack)
		tr.op(equals(log), 90, 90)
	}, NotLinearizable)
}

func TestTheOffsetSweepAgreesWithPorcupine(t *testing.T) {
	type (
		write int
		read  int
	)
	register := porcupine.Model{Init: func() any { return -1 }, Step: func(state, input, _ any) (bool, any) {
		if got, isRead := input.(read); isRead {
			return int(got) == state, state
		}
		return true, int(input.(write))
	}}
	agree(t, register, func(tr *trial) {
		// A first fetch says that the group is new.
		tr.line("0 offset-fetch c began=0")
		commits := rapid.IntRange(1, 5).Draw(tr.T, "commits")
		for i := range commits {
			from, to := tr.span(i)
			outcome := rapid.SampledFrom([]string{"ok", "ok", "ok", "unknown", "failed"}).Draw(tr.T, "outcome")
			tr.line("%d offset-commit c began=%d offset=%d tag=t%d outcome=%s", to, from, i%2, i, outcome)
			if outcome == "unknown" {
				to = openEnded
			}
			if outcome != "failed" {
				tr.op(write(i), from, to)
			}
		}
		for range rapid.IntRange(1, 3).Draw(tr.T, "fetches") {
			i := rapid.IntRange(-1, commits-1).Draw(tr.T, "fetched")
			from, to := tr.span(2*i + 2)
			if tr.op(read(i), from, to); i < 0 {
				tr.line("%d offset-fetch c began=%d", to, from)
			} else {
				tr.line("%d offset-fetch c began=%d offset=%d tag=t%d", to, from, i%2, i)
			}
		}
	}, OffsetRegression, Phantom, AbortedRead)
}

func TestTheQueueCheckAgreesWithPorcupine(t *testing.T) {
	// A held message may become ready at any step, when its lease runs out.
	leases := porcupine.NondeterministicModel{Init: func() []any { return []any{"unsent"} }, Step: func(state, input, _ any) []any {
		switch {
		case input == "read" && state == "ready":
			return []any{"held", "ready"}
		case input == "read":
			return nil
		case input == "ack" || input == "dead-letter" || state == "gone":
			return []any{"gone"}
		case input == "send" || (input == "nack" && state == "held"):
			return []any{"ready"}
		default:
			return []any{state}
		}
	}}
	agree(t, leases.ToModel(), func(tr *trial) {
		tr.line(`"subscriptions": [{"name": "q", "sharing": "queue"}]`)
		sent, _ := tr.span(0)
		tr.line("%d put p msg=m", sent)
		tr.op("send", sent, sent)
		for i := range rapid.IntRange(1, 6).Draw(tr.T, "steps") {
			action := rapid.SampledFrom([]string{"read", "ack", "read", "nack", "dead-letter"}).Draw(tr.T, "action")
			from, to := tr.span(i)
			if action != "read" && rapid.IntRange(0, 3).Draw(tr.T, "in doubt") == 3 {
				tr.line("%d %s c msg=m began=%d outcome=unknown", to, action, from)
				to = openEnded
			} else {
				tr.line("%d %s c msg=m began=%d", to, action, from)
			}
			tr.op(action, from, to)
		}
	}, NotLinearizable, Duplicate)
}
