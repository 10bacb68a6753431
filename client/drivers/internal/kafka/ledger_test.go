package kafka

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

func arrive(l *ledger, partition int32, offset int64) {
	l.add([]client.Delivery{{At: history.Position{Partition: partition, Offset: offset}}}, 1, nil)
}

func TestCommitsStopAtTheFirstUnsettledMessage(t *testing.T) {
	const prefetch = 5
	random, l := rand.New(rand.NewPCG(1, 2)), newLedger(client.Queue{Prefetch: prefetch})
	var settled [2][]bool
	var stored [2]int64
	var held []client.Delivery
	for range 2000 {
		switch p := random.Int32N(2); random.IntN(3) {
		case 0:
			arrive(l, p, int64(len(settled[p])))
			settled[p] = append(settled[p], false)
		case 1:
			into := make([]client.Delivery, 3)
			if held = append(held, into[:l.handOut(into)]...); len(held) > prefetch {
				t.Fatalf("%d messages are in hand", len(held))
			}
		case 2:
			if len(held) > 0 {
				i := random.IntN(len(held))
				l.settle([]uint64{held[i].Receipt, held[i].Receipt})
				settled[held[i].At.Partition][held[i].At.Offset] = true
				held = slices.Delete(held, i, i+1)
			}
		}
		due := l.due()
		l.committed(due)
		for _, at := range due.next {
			stored[at.Partition] = at.Offset
		}
		for p := range stored {
			if want := slices.Index(append(slices.Clip(settled[p]), false), false); stored[p] != int64(want) {
				t.Fatalf("partition %d is committed at %d, want %d", p, stored[p], want)
			}
		}
	}
}

func TestAReceiptFromAnEarlierOwnershipSettlesNothingNew(t *testing.T) {
	l, into := newLedger(client.Queue{Prefetch: 2}), make([]client.Delivery, 1)
	arrive(l, 0, 0)
	arrive(l, 0, 1)
	l.handOut(into)
	old := []uint64{into[0].Receipt}
	l.drop([]history.Position{{}})
	if l.handOut(into) > 0 {
		t.Fatal("a message of a partition that was given up is handed out")
	}
	l.settle(old)
	arrive(l, 0, 0)
	l.handOut(into)
	if l.settle(old); len(l.due().next) > 0 {
		t.Errorf("%v is to be committed", l.due().next)
	}
}

func TestAnAutomaticAckIsCommittedBeforeDelivery(t *testing.T) {
	l, into := newLedger(client.Queue{Prefetch: 4, AutoAck: true}), make([]client.Delivery, 4)
	arrive(l, 0, 0)
	due := l.due()
	arrive(l, 0, 1)
	if l.handOut(into) > 0 || !slices.Equal(due.next, []history.Position{{Offset: 1}}) {
		t.Fatalf("handed out %v before the commit of %v", into[0], due.next)
	}
	l.committed(due)
	// Nobody else will read what was committed.
	l.drop([]history.Position{{}})
	if n := l.handOut(into); n != 1 || l.backlog() > 0 {
		t.Errorf("handed out %d and kept %d, want only the one that was committed", n, l.backlog())
	}
}

func TestAMessageThatCannotBeHandedBackComesAgain(t *testing.T) {
	l, into := newLedger(client.Queue{Prefetch: 1}), make([]client.Delivery, 2)
	arrive(l, 0, 7)
	l.handOut(into)
	l.again = append(l.again, into[0].Receipt)
	if n := l.handOut(into); n != 1 || into[0].At.Offset != 7 || into[0].Redeliveries != 1 || len(l.due().next) > 0 {
		t.Errorf("handed out %v, with %v to commit", into[:n], l.due().next)
	}
}
