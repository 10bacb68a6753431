package linearizability_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"time"

	"github.com/brokerlab/brokerlab/linearizability"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// A test records what its clients did and saw, and then checks it. Here the
// consumer gets only the first of two acknowledged messages.
func ExampleCheck() {
	var file bytes.Buffer
	recording, err := history.NewWriter(&file, history.Header{Subscriptions: 1, NoReadBack: true})
	if err != nil {
		log.Fatal(err)
	}
	producer, consumer := recording.NewNamedProcess("producer"), recording.NewNamedProcess("consumer")
	for i := range 2 {
		msg, sent := history.NewMessageID(0, uint64(i)), time.Duration(i+1)*time.Second
		producer.Record(&history.Event{Kind: history.Send, At: sent, Msg: msg})
		producer.Record(&history.Event{
			Kind: history.Complete, Began: sent, At: sent + time.Millisecond, Msg: msg,
			Outcome: history.OK, Pos: history.Position{Offset: int64(i)},
		})
	}
	consumer.Record(&history.Event{Kind: history.Read, At: 3 * time.Second, View: 1, Msg: history.NewMessageID(0, 0), Outcome: history.OK})
	consumer.Record(&history.Event{Kind: history.CaughtUp, At: 9 * time.Second, View: 1})
	if err := recording.Close(); err != nil {
		log.Fatal(err)
	}

	h, err := history.Parse(file.Bytes())
	if err != nil {
		log.Fatal(err)
	}
	report, err := linearizability.Check(context.Background(), h, linearizability.Options{})
	if err != nil {
		log.Fatal(err)
	}
	// A test would say: if report.Verdict != linearizability.Pass { t.Fatal(report) }
	fmt.Println(report)
	// Output:
	// Verdict: fail
	// Found, and not allowed: 1 lost.
	// Messages: 2 sent (2 acknowledged, 0 failed, 0 unknown), 1 delivered (0 again), 0 read back.
	// Porcupine checked 1 of 1 operations against its model of a partition log.
	// Not found: duplicate, reordered, corrupt, skipped, rewound, unseen, phantom, aborted-read, inconsistent-offset, not-linearizable.
	//
	// lost: 1. Guarantee broken: durability.
	//   Message p0#1 was acknowledged, but subscription 1 never got it.
	//     2.000000 s  p0#1 sent
	//     2.001000 s  p0#1 acknowledged at partition 0 offset 1
}
