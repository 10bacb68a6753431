package linearizability

import (
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/linearizability/internal/model"
)

const maxExamples = 3

// findings counts anomalies, and keeps the first few of each to show.
type findings struct {
	wording
	history *history.Reader
	tallies map[Anomaly]*tally
	excuses excuses
}

type tally struct {
	// checked says that the history gave this check something to look at.
	checked bool
	count   int64
	blamed  idSet
	// inTransactions counts the occurrences that a transaction gone wrong would explain.
	inTransactions int64
	examples       []occurrence
	picture        string
	// unexplained counts the occurrences that no fault accounts for, which strays shows.
	unexplained int64
	strays      []occurrence
}

// occurrence is one anomaly, and what proves it. The events of its messages and
// transactions are gathered at the end.
type occurrence struct {
	text     string
	messages []history.MessageID
	txns     []history.TxnID
	events   []recorded
}

type recorded struct {
	history.Event
	process uint32
}

func newFindings(h *history.Reader) *findings {
	f := &findings{wording: wording{&h.Header, &h.Names}, history: h, tallies: map[Anomaly]*tally{}}
	f.excuses.promise = h.Header.Promise
	for _, d := range definitions {
		f.tallies[d.anomaly] = new(tally)
	}
	f.checking(Lost, Duplicate, Reordered, Corrupt, Unseen, Phantom, AbortedRead)
	// With no read-back to show it in the log, what a queue passes over is lost.
	notQueue := func(v history.ViewSpec) bool { return v.Sharing != history.Queue }
	if !h.Header.NoReadBack || len(h.Header.Views) < h.Header.Subscriptions || slices.ContainsFunc(h.Header.Views, notQueue) {
		f.checking(Skipped)
	}
	return f
}

func (f *findings) checking(anomalies ...Anomaly) {
	for _, a := range anomalies {
		f.tallies[a].checked = true
	}
}

// add counts an occurrence, which is described only if it will be shown.
func (f *findings) add(a Anomaly, describe func() occurrence) {
	t := f.tallies[a]
	t.count++
	if len(t.examples) < maxExamples {
		t.examples = append(t.examples, describe())
	}
}

// addWhen is add, for an occurrence that only a fault at certain times would explain.
func (f *findings) addWhen(a Anomaly, when exposure, describe func() occurrence) {
	if f.add(a, describe); !f.excuses.explain(a, when) {
		f.inexcusable(a, describe)
	}
}

// inexcusable notes that no fault explains an occurrence that is already counted.
func (f *findings) inexcusable(a Anomaly, describe func() occurrence) {
	t := f.tallies[a]
	t.unexplained++
	if len(t.strays) < maxExamples {
		t.strays = append(t.strays, describe())
	}
}

// message counts a message once for an anomaly, however many views show it.
func (f *findings) message(a Anomaly, msg history.MessageID, text func() string, others ...history.MessageID) {
	if f.tallies[a].blamed.add(msg) {
		f.add(a, func() occurrence { return occurrence{text: text(), messages: append(slices.Clone(others), msg)} })
	}
}

// transactional is message, for an occurrence that a transaction gone wrong would explain.
func (f *findings) transactional(a Anomaly, msg history.MessageID, text func() string) {
	if !f.tallies[a].blamed.has(msg) {
		f.tallies[a].inTransactions++
		f.message(a, msg, text)
	}
}

// draw has porcupine picture the first occurrence of an anomaly.
func (f *findings) draw(a Anomaly, timeout time.Duration, build func() *model.Window) {
	if t := f.tallies[a]; t.picture == "" && t.count <= maxExamples {
		t.picture = build().Draw(timeout)
	}
}

// disputed reports a window that porcupine refuted although the linear check did not.
func (f *findings) disputed(a Anomaly, window *model.Window, timeout time.Duration, what string) {
	f.add(a, func() occurrence { return occurrence{text: "Porcupine found no legal order for " + what + "."} })
	f.draw(a, timeout, func() *model.Window { return window })
}

func (f *findings) damageAt(e *history.Event) {
	f.add(Corrupt, func() occurrence {
		return occurrence{text: f.say("What %v got at %v fails its checksum.", e.View, e.Pos)}
	})
}
