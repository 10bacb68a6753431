package recorder

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/linearizability"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// play sends a, b and c under one key, and then takes words such as "got:a", "did:a" and "crash", each perhaps from "2/".
func play(delivery history.Delivery, script string) *Recorder {
	r := New(delivery)
	for _, id := range []string{"a", "b", "c"} {
		r.Send("web", Message{ID: id, Key: "alice"})(nil)
	}
	r.Send("web", Message{ID: "doubtful"})(context.DeadlineExceeded)
	r.Send("web", Message{ID: "refused"})(fmt.Errorf("too large: %w", ErrRejected))
	for word := range strings.FieldsSeq(script) {
		consumer := "1"
		if rest, second := strings.CutPrefix(word, "2/"); second {
			consumer, word = "2", rest
		}
		switch verb, id, _ := strings.Cut(word, ":"); verb {
		case "got":
			r.Received(consumer, id)
		case "did":
			r.Processed(consumer, id)
		default:
			r.Crashed(consumer)
		}
	}
	return r
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		delivery history.Delivery
		script   string
		broken   linearizability.Anomaly
	}{
		{history.ExactlyOnce, "did:a did:b did:c", ""},
		{history.ExactlyOnce, "did:a did:b did:c did:doubtful", ""},
		{history.ExactlyOnce, "got:a got:b got:c", ""},
		{history.AtLeastOnce, "did:a did:b did:a did:b did:c", ""},
		{history.AtLeastOnce, "got:a did:a got:b crash 2/got:a 2/did:a 2/got:b 2/did:b 2/got:c 2/did:c", ""},
		{history.AtLeastOnce, "got:a got:b got:a got:b got:c", ""},
		{history.ExactlyOnce, "got:a did:a got:b crash 2/got:a 2/got:b 2/did:b 2/got:c 2/did:c", ""},
		{history.AtMostOnce, "got:a did:a got:b crash got:c did:c", ""},
		{history.AtMostOnce, "did:a crash did:c", ""},
		{history.AtMostOnce, "did:a did:a", linearizability.RepeatedProcessing},
		{history.ExactlyOnce, "got:a did:a got:b did:b got:b did:b got:c did:c", linearizability.RepeatedProcessing},
		{history.AtLeastOnce, "did:a crash did:c", linearizability.LostProcessing},
		{history.AtLeastOnce, "got:a did:a got:b got:c did:c", linearizability.LostProcessing},
		{history.AtLeastOnce, "got:a did:a got:c did:c", linearizability.Lost},
		{history.ExactlyOnce, "did:a did:b did:b did:c", linearizability.RepeatedProcessing},
		{history.AtLeastOnce, "did:b did:a did:c", linearizability.Reordered},
		{history.AtLeastOnce, "did:a did:b did:c did:refused", linearizability.AbortedRead},
	} {
		report, err := play(c.delivery, c.script).Check(t.Context())
		if err != nil {
			t.Fatalf("%+v: %v", c, err)
		}
		broken := slices.DeleteFunc(report.Findings, func(f linearizability.Finding) bool { return f.Count == 0 || f.Excuse != "" })
		if c.broken == "" && report.Verdict != linearizability.Pass || c.broken != "" && (len(broken) != 1 || broken[0].Anomaly != c.broken) {
			t.Errorf("%+v: %s, %q", c, report.Verdict, report.Reasons)
		}
	}
}

func TestOrderIsOwedOnlyWithinAKey(t *testing.T) {
	for keys, want := range map[[2]string]linearizability.Verdict{{"x", "y"}: linearizability.Pass, {"", ""}: linearizability.Pass, {"x", "x"}: linearizability.Fail} {
		r := New(history.AtLeastOnce)
		r.Send("web", Message{ID: "a", Key: keys[0]})(nil)
		r.Send("web", Message{ID: "b", Key: keys[1]})(nil)
		r.Received("1", "b")
		r.Received("1", "a")
		if report, err := r.Check(t.Context()); err != nil || report.Verdict != want {
			t.Errorf("with the keys %q: %v, %v", keys, report, err)
		}
	}
}

type listener struct {
	testing.TB
	heard string
}

func (l *listener) Errorf(format string, args ...any) { l.heard = fmt.Sprintf(format, args...) }

func TestVerifyNamesTheMessage(t *testing.T) {
	for script, want := range map[string]string{"did:a did:b did:c": "", "did:a did:c": "Message b was acknowledged", "": "inconclusive"} {
		l := &listener{TB: t}
		r := play(history.AtLeastOnce, script)
		if script == "" {
			r = New(history.AtLeastOnce)
		}
		if r.Verify(l); !strings.Contains(l.heard, want) || (want == "") != (l.heard == "") {
			t.Errorf("%q: got %q, want %q", script, l.heard, want)
		}
	}
}
