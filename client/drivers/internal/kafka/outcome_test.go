package kafka

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

func TestACommitIsRejectedOnlyIfNoneOfItWasWritten(t *testing.T) {
	for _, c := range []struct {
		answers []error
		want    history.Outcome
	}{
		{[]error{nil, nil}, history.OK},
		{[]error{kerr.IllegalGeneration, kerr.IllegalGeneration}, history.Rejected},
		{[]error{nil, kerr.TopicAuthorizationFailed}, history.Unknown},
		{[]error{kerr.NotCoordinator, kerr.NotCoordinator}, history.Unknown},
		{[]error{kerr.CoordinatorNotAvailable, kerr.CoordinatorNotAvailable}, history.Unknown},
		{[]error{nil}, history.Unknown},
	} {
		if got, err := commitOutcome(2, c.answers); got != c.want || (err == nil) != (got == history.OK) {
			t.Errorf("%v gives %v (%v), want %v", c.answers, got, err, c.want)
		}
	}
}

func TestATransactionIsRejectedOnlyAtItsFirstAttempt(t *testing.T) {
	for _, c := range []struct {
		attempts int
		err      error
		want     history.Outcome
	}{
		{2, nil, history.OK},
		{0, kerr.OperationNotAttempted, history.Rejected},
		{1, kerr.ProducerFenced, history.Rejected},
		{2, kerr.ProducerFenced, history.Unknown},
		{1, io.EOF, history.Unknown},
	} {
		if got := endOutcome(c.attempts, c.err); got != c.want {
			t.Errorf("%v after %d attempts gives %v, want %v", c.err, c.attempts, got, c.want)
		}
	}
}

func TestWhatABrokerLacksIsRefusedByName(t *testing.T) {
	a := abilities{versions: map[kmsg.Key]int16{}}
	refuses := func(err error, words string) {
		t.Helper()
		if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want a refusal with %q", err, words)
		}
	}
	refuses(a.groups(), "no consumer groups")
	for _, n := range groupNeeds {
		a.versions[n.request] = 9
	}
	refuses(a.transactions(), "no transactions")
	for _, n := range transactionNeeds {
		a.versions[n.request] = 9
	}
	if err := errors.Join(a.groups(), a.transactions()); err != nil {
		t.Error(err)
	}
	a.versions[kmsg.TxnOffsetCommit] = 2
	refuses(a.transactions(), "version 3 of TxnOffsetCommit")
}
