package client_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

var loop = client.Loop{Batch: 3, OnError: func(error) error { return nil }}

func (w *world) count(_ context.Context, batch []client.Delivery) error {
	for _, d := range batch {
		w.process(func() { w.effects[d.Value[0]]++ })
	}
	return nil
}

var consumers = map[string]func(*world) client.Consumer{
	"log":   func(w *world) client.Consumer { return &member{world: w} },
	"queue": func(w *world) client.Consumer { return &worker{world: w} },
}

type consume = func(context.Context, *world) error

// underEveryFault tries every fault at every step, alone and in pairs, and counts
// the schedules in which a message was lost, and those in which one was repeated.
func underEveryFault(t *testing.T, fresh func() consume, check func(*world, map[int]fault)) (lossy, repeating int) {
	t.Helper()
	var explore func(faults map[int]fault, from int)
	explore = func(faults map[int]fault, from int) {
		w := &world{faults: maps.Clone(faults), consume: fresh()}
		w.run()
		lost, repeated := slices.Min(w.effects[:]) == 0, slices.Max(w.effects[:]) > 1
		if len(faults) == 0 && (lost || repeated) {
			t.Errorf("without a fault, the effects are %v", w.effects)
		}
		if lost {
			lossy++
		}
		if repeated {
			repeating++
		}
		if check != nil {
			check(w, faults)
		}
		for step := from; step <= w.steps && len(faults) < 2; step++ {
			for f := crashBefore; f <= displaced; f++ {
				faults[step] = f
				explore(faults, step+1)
			}
			delete(faults, step)
		}
	}
	synctest.Test(t, func(*testing.T) { explore(map[int]fault{}, 1) })
	return lossy, repeating
}

func TestAtMostOnceLosesAndNeverRepeats(t *testing.T) {
	for name, consumer := range consumers {
		lossy, repeating := underEveryFault(t, func() consume {
			return func(ctx context.Context, w *world) error { return loop.AtMostOnce(ctx, consumer(w), w.count) }
		}, func(w *world, faults map[int]fault) {
			// A commit that went unanswered is made again, so only a second fault can lose its batch.
			if only := slices.Collect(maps.Values(faults)); name == "log" && len(only) == 1 && only[0] > crashAfter && slices.Min(w.effects[:]) == 0 {
				t.Errorf("with %v and no crash, the effects are %v", faults, w.effects)
			}
		})
		if lossy == 0 || repeating > 0 {
			t.Errorf("on a %s, %d schedules lose and %d repeat", name, lossy, repeating)
		}
	}
}

func TestAtLeastOnceRepeatsAndNeverLoses(t *testing.T) {
	for name, consumer := range consumers {
		lossy, repeating := underEveryFault(t, func() consume {
			return func(ctx context.Context, w *world) error { return loop.AtLeastOnce(ctx, consumer(w), w.count) }
		}, nil)
		if lossy > 0 || repeating == 0 {
			t.Errorf("on a %s, %d schedules lose and %d repeat", name, lossy, repeating)
		}
	}
}

func TestDeduplicationIsExactWhileItRemembers(t *testing.T) {
	for name, consumer := range consumers {
		for _, capacity := range []int{messages, 1} {
			lossy, repeating := underEveryFault(t, func() consume {
				seen := client.NewDeduplicator[byte](capacity)
				return func(ctx context.Context, w *world) error {
					return loop.AtLeastOnce(ctx, consumer(w), func(ctx context.Context, batch []client.Delivery) (err error) {
						for _, d := range batch {
							w.process(func() {
								err = errors.Join(err, seen.Do(ctx, d.Value[0], func() error { w.effects[d.Value[0]]++; return nil }))
							})
						}
						return err
					})
				}
			}, nil)
			if lossy > 0 || (repeating > 0) != (capacity < messages) {
				t.Errorf("on a %s, remembering %d, %d schedules lose and %d repeat", name, capacity, lossy, repeating)
			}
		}
	}
}

func copying(t *transactions, ended func([]byte, history.Outcome)) client.Stage {
	var numbers []byte
	return client.Stage{
		Transactions: t, ID: "copy",
		Transform: func(ctx context.Context, batch []client.Delivery, out *client.Sender) (err error) {
			numbers = nil
			for _, d := range batch {
				numbers = append(numbers, d.Value[0])
				err = errors.Join(err, out.Send(ctx, client.Message{Value: d.Value}))
			}
			return err
		},
		Ended: func(outcome history.Outcome) { ended(numbers, outcome) },
	}
}

func TestExactlyOnceIsExact(t *testing.T) {
	told := map[history.Outcome]int{}
	lossy, repeating := underEveryFault(t, func() consume {
		id := new(transactions)
		return func(ctx context.Context, w *world) error {
			id.world = w
			return loop.ExactlyOnce(ctx, &member{world: w}, copying(id, func(numbers []byte, outcome history.Outcome) {
				told[outcome]++
				if outcome == history.OK && w.effects[numbers[0]] != 1 || outcome == history.Unknown && w.undecided != nil {
					t.Errorf("with %v, the stage was told %v before its transaction had ended", w.faults, outcome)
				}
			}))
		}
	}, nil)
	if lossy > 0 || repeating > 0 || len(told) != 3 {
		t.Errorf("%d schedules lose and %d repeat, with the outcomes %v", lossy, repeating, told)
	}
}

func TestAFencedStageStops(t *testing.T) {
	w := new(world)
	id := &transactions{world: w}
	err := loop.ExactlyOnce(t.Context(), &member{world: w}, copying(id, func([]byte, history.Outcome) { id.epoch++ }))
	if !errors.Is(err, client.ErrFenced) || w.effects != [messages]int{1, 1, 1} {
		t.Errorf("got %v, and the effects %v", err, w.effects)
	}
}

func TestAStoppedLoopCommitsWhatItProcessed(t *testing.T) {
	w := new(world)
	ctx, stop := context.WithCancel(t.Context())
	err := loop.AtLeastOnce(ctx, &member{world: w}, func(context.Context, []client.Delivery) error { stop(); return nil })
	if !errors.Is(err, context.Canceled) || w.committed != [partitions]int64{2, 1} {
		t.Errorf("got %v, and the offsets %v", err, w.committed)
	}
}

func TestOnErrorCanEndALoop(t *testing.T) {
	w := &world{faults: map[int]fault{1: refused}}
	if err := (client.Loop{OnError: func(err error) error { return err }}).AtLeastOnce(t.Context(), &member{world: w}, w.count); !errors.Is(err, errFault) {
		t.Errorf("got %v", err)
	}
}

func TestALoopRefusesAConsumerThatCannotCommit(t *testing.T) {
	if err := loop.AtLeastOnce(t.Context(), struct{ client.Consumer }{}, nil); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
}

// marking turns all but the first message into markers.
type marking struct{ *member }

func (m marking) Receive(ctx context.Context, into []client.Delivery) (int, error) {
	n, err := m.member.Receive(ctx, into)
	for i := range into[:n] {
		into[i].Marker = into[i].Value[0] > 0
	}
	return n, err
}

func TestMarkersAreCommittedAndNotProcessed(t *testing.T) {
	w := &world{consume: func(ctx context.Context, w *world) error {
		return loop.AtLeastOnce(ctx, marking{&member{world: w}}, w.count)
	}}
	w.run()
	if w.effects != [messages]int{1} || w.committed != [partitions]int64{perPartition, perPartition} {
		t.Errorf("the effects are %v, and the offsets %v", w.effects, w.committed)
	}
}
