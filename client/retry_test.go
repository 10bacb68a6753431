package client_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

var errPoison = errors.New("poison")

func TestRetryBacksOffAndThenSendsADeadLetter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, began := &producer{outcome: history.OK}, time.Now()
		var tries []string
		retry := client.Retry{Attempts: 4, Backoff: time.Second, MaxBackoff: 3 * time.Second, DeadLetters: p.sender(t, client.Buffer{}), Destination: 1}
		err := retry.Handler(func(_ context.Context, d client.Delivery) error {
			if tries = append(tries, fmt.Sprint(d.Value[0], " at ", time.Since(began))); d.Value[0] == 5 || len(tries) == 1 {
				return errPoison
			}
			return nil
		})(t.Context(), []client.Delivery{delivery(0), delivery(5)})
		if want := []string{"0 at 0s", "0 at 1s", "5 at 1s", "5 at 2s", "5 at 4s", "5 at 7s"}; err != nil || !slices.Equal(tries, want) {
			t.Errorf("tried %q (%v), want %q", tries, err, want)
		}
		want := "[{dead-letter-error poison} {dead-letter-attempts 4} {dead-letter-partition 1} {dead-letter-offset 2}]"
		if len(p.sent) != 1 || p.sent[0].Destination != 1 || p.sent[0].Value[0] != 5 || fmt.Sprintf("%s", p.sent[0].Headers) != want {
			t.Errorf("the dead letters are %v", p.sent)
		}
	})
}

func TestAMessageIsCommittedOnlyOnceItsDeadLetterIsAcknowledged(t *testing.T) {
	for name, c := range map[string]struct {
		deadLetters *producer
		want        error
		committed   int64
	}{
		"acknowledged":  {&producer{outcome: history.OK}, errFault, perPartition},
		"unknown":       {&producer{outcome: history.Unknown}, errFault, 0},
		"unanswered":    {&producer{}, context.DeadlineExceeded, 0},
		"nowhere to go": {nil, errPoison, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			// The fault ends the loop at its second Receive.
			w, retry := &world{faults: map[int]fault{3: refused}}, client.Retry{Attempts: 1}
			if c.deadLetters != nil {
				retry.DeadLetters = c.deadLetters.sender(t, client.Buffer{})
			}
			strict := client.Loop{OnError: func(err error) error { return err }}
			err := strict.AtLeastOnce(briefly(t), &member{world: w}, retry.Handler(func(context.Context, client.Delivery) error { return errPoison }))
			if !errors.Is(err, c.want) || w.committed[0] != c.committed {
				t.Errorf("%s: got %v with %d committed, want %v with %d", name, err, w.committed[0], c.want, c.committed)
			}
		})
	}
}

func TestBeingStoppedMakesNoDeadLetter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &producer{outcome: history.OK}
		handle := client.Retry{Backoff: time.Hour, DeadLetters: p.sender(t, client.Buffer{})}.Handler(func(context.Context, client.Delivery) error { return errPoison })
		if err := handle(briefly(t), []client.Delivery{delivery(0)}); !errors.Is(err, context.DeadlineExceeded) || len(p.sent) > 0 {
			t.Errorf("got %v and %d dead letters", err, len(p.sent))
		}
	})
}
