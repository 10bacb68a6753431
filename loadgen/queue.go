package loadgen

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/queuedefault"
	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/loadgen/internal/tasks"
)

// Tasks is what a queue's workers do with a message. The zero value takes no time and never fails.
type Tasks struct {
	// Time is what a task takes, and SlowTime what the share Slow of them take instead.
	Time, SlowTime time.Duration
	// Failing is the share that fail their first attempt, and Poison the share that fail every one.
	Slow, Failing, Poison float64
}

func (t Tasks) takeTime() bool { return t.Time > 0 || t.Slow > 0 }

// replays reports whether the messages stay, to be read back.
func (w *Workload) replays() bool { return w.Pattern == "" || w.Pattern == client.PatternLog }

func (w *Workload) isQueue() bool { return w.Pattern == client.PatternQueue }

func (w *Workload) mix() tasks.Mix {
	t := w.Tasks
	return tasks.Mix{Seed: w.Seed, Priorities: uint32(w.Queue.MaxPriority) + 1, Slow: t.Slow, Failing: t.Failing, Poison: t.Poison}
}

func (w *Workload) ackWait() time.Duration { return cmp.Or(w.Queue.AckWait, queuedefault.AckWait) }

// SubscriptionNames lists those to provision, for a queue or pub/sub.
func (w Workload) SubscriptionNames() (names []string) {
	if w.Subscription != nil && !w.replays() {
		return []string{*w.Subscription}
	}
	for i := 0; i < w.Subscriptions && !w.replays(); i++ {
		names = append(names, fmt.Sprintf("%s-subscription-%d", w.Prefix, i+1))
	}
	return names
}

// On fits the workload to what was provisioned for it. Call it before Header.
func (w Workload) On(d client.Deployment) Workload {
	w.Partitions = cmp.Or(d.Partitions, w.Partitions)
	w.confirmsAcks, w.byClient = d.ConfirmsAcks, d.ByClient
	return w
}

// claimed is the position to record for an acknowledgement. A queue's offset is
// left out, since no read need show it: the first delivery may go unseen.
func (w *Workload) claimed(at history.Position) history.Position {
	if w.isQueue() {
		at.Offset = history.NoOffset
	}
	return at
}

// marksRepeats holds where the system itself counts deliveries, and no fault can make it forget one.
func (w *Workload) marksRepeats() bool {
	return w.isQueue() && w.BrokerFaults == 0 &&
		!slices.Contains(w.byClient, client.FeatureQueue) && !slices.Contains(w.byClient, client.FeatureRedelivery)
}

func (w *Workload) validatePattern() error {
	t, q := w.Tasks, w.Queue
	isShare := func(share float64) bool { return share >= 0 && share <= 1 }
	switch {
	case !w.replays() && !w.isQueue() && w.Pattern != client.PatternPubSub:
		return fmt.Errorf("there is no pattern %q", w.Pattern)
	case !w.isQueue() && (t != Tasks{} || q != client.Queue{}):
		return errors.New("tasks and the settings of a queue need the pattern queue")
	case w.replays():
		return nil
	case w.Groups != nil || w.Delivery == history.ExactlyOnce:
		return errors.New("groups and exactly-once delivery need the pattern log")
	case !w.isQueue() && w.Consumers != 1:
		return errors.New("a subscription of pub/sub has one consumer")
	case q.AutoAck != (w.Delivery == history.AtMostOnce):
		return errors.New("on a queue, automatic acknowledgement and at-most-once delivery mean each other")
	case !isShare(t.Slow) || !isShare(t.Failing) || !isShare(t.Poison) || min(t.Time, t.SlowTime) < 0 || q.Prefetch < 0:
		return errors.New("the shares of tasks must be from 0 to 1, and no time or prefetch negative")
	case q.AutoAck && t.Failing+t.Poison > 0:
		return errors.New("a task that is acknowledged automatically cannot be handed back")
	case t.Poison > 0 && q.MaxDeliveries == 0:
		return errors.New("poison needs a limit on deliveries")
	case w.Pipeline != nil && (t.Poison > 0 || q.MaxDeliveries > 0 || q.MaxLength > 0):
		return errors.New("a pipeline can give up no transfer, so it takes no poison and no limit on deliveries or length")
	}
	return nil
}
