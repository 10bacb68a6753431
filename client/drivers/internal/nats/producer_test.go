package nats

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

func TestASendIsRejectedOnlyIfNoAttemptCanBeStored(t *testing.T) {
	const (
		stored   = `{"stream":"s","seq":7}`
		full     = `{"error":{"code":503,"err_code":10077,"description":"maximum messages exceeded"}}`
		badDisk  = `{"error":{"code":503,"err_code":10077,"description":"input/output error"}}`
		noLeader = ""

		stillOpen history.Outcome = 0
	)
	for _, c := range []struct {
		ids      bool
		attempts int
		answer   string
		want     history.Outcome
	}{
		{true, 2, stored, history.OK},
		{true, 1, full, history.Rejected},
		{true, 2, full, history.Unknown},
		{true, 1, badDisk, stillOpen},
		{false, 1, badDisk, history.Unknown},
		{false, 1, noLeader, stillOpen},
		{true, 1, "nonsense", history.Unknown},
	} {
		got, offset := stillOpen, int64(history.NoOffset)
		p := &producer{
			driver: &driver{spec: client.Spec{Pattern: client.PatternLog, Idempotence: c.ids}},
			done:   func(_ uint32, at history.Position, o history.Outcome, _ error) { got, offset = o, at.Offset },
			inbox:  "inbox.", open: map[uint64]*send{1: {waiting: true, doubtful: c.attempts}},
		}
		answer := &nats.Msg{Subject: "inbox.1", Data: []byte(c.answer)}
		if c.answer == noLeader {
			addHeader(answer, statusHeader, "503")
		}
		if p.hear(answer, time.Now()); got != c.want || (offset == 6) != (got == history.OK) {
			t.Errorf("%+v ends as %v at %d", c, got, offset)
		}
	}
}
