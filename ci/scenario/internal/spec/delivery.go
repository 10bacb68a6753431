package spec

import (
	"time"

	"github.com/brokerlab/brokerlab/internal/units"
)

// The values of keys that other keys depend on.
const (
	Pipeline = "pipeline"

	AtMostOnce  = "at-most-once"
	AtLeastOnce = "at-least-once"
	ExactlyOnce = "exactly-once"

	NoGuard      = "none"
	Transactions = "transactions"

	Group = "group"
	Fixed = "fixed"
)

const (
	// transferBytes is a message's identity and then a transfer.
	transferBytes = minMessageBytes + 24
	// minMishapGap is less than any broker needs to recover from one.
	minMishapGap = 100 * time.Millisecond
)

func (w *Workload) isPipeline() bool      { return w.Pattern == Pipeline }
func (w *Workload) isTransactional() bool { return w.Delivery == ExactlyOnce }

// HasGroups reports whether the consumers of a log are in groups.
func (w *Workload) HasGroups() bool { return w.Assignment == Group }

// overrule settles keys that do not apply because of another. Those from an
// earlier layer give way, so that a flag can turn a scenario into its variant.
func (d *draft) overrule(cause entry, needs string, keys ...string) error {
	for _, key := range keys {
		switch e := d.last(key); {
		case e.layer == defaultLayer:
		case e.layer < cause.layer:
			d.warnf("%s: is ignored, since it needs %s", e.place, needs)
		default:
			return e.errorf("needs %s", needs)
		}
	}
	return nil
}

// resolveGuard keeps transactions and exactly-once together, since each means the other.
func (d *draft) resolveGuard(s *Scenario) error {
	w := &s.Workload
	if !w.isPipeline() {
		w.Guard, w.Accounts = "", 0
		return d.overrule(d.last("workload.pattern"), "workload.pattern pipeline", "workload.guard", "workload.accounts")
	}
	guard, delivery := d.last("workload.guard"), d.last("workload.delivery")
	switch {
	case w.isTransactional() == (w.Guard == Transactions):
	case guard.layer == delivery.layer:
		return d.last("workload.guard", "workload.delivery").errorf(
			"the guard %s does not go with delivery %s: transactions and exactly-once mean each other; leave one key out", w.Guard, w.Delivery)
	case guard.layer < delivery.layer && w.isTransactional():
		w.Guard = Transactions
	case guard.layer < delivery.layer:
		w.Guard = NoGuard
	case w.isTransactional():
		w.Delivery = AtLeastOnce
	default:
		w.Delivery = ExactlyOnce
	}
	return nil
}

func (d *draft) resolveGroups(s *Scenario) error {
	w := &s.Workload
	if w.HasGroups() {
		return nil
	}
	cause := d.last("workload.assignment")
	if !w.takesAssignment() {
		cause = d.last("workload.pattern")
	}
	switch {
	case w.OnQueues():
	case w.isPipeline():
		return cause.errorf("a pipeline's stages are groups; use group, or queue")
	case w.Delivery != AtLeastOnce && !s.Target.isKafka():
		return d.last("workload.delivery").errorf("%s needs %s", w.Delivery, s.workersNeed())
	case w.Delivery != AtLeastOnce:
		return cause.errorf("%s is a matter of when a group commits; use group", w.Delivery)
	}
	w.Assignor, w.SessionTimeout, w.CommitInterval = "", 0, 0
	err := d.overrule(cause, "workload.assignment group", "workload.assignor", "workload.session_timeout", "workload.commit_interval")
	if err != nil || w.OnQueues() {
		return err
	}
	w.Crashes, w.Rebalances = 0, 0
	return d.overrule(cause, s.workersNeed(), "workload.crashes", "workload.rebalances")
}

// workersNeed names what gives consumers that can come and go.
func (s *Scenario) workersNeed() string {
	if s.Target.isKafka() && s.Workload.Pattern != PubSub {
		return "workload.assignment group"
	}
	return "workload.pattern queue"
}

func (d *draft) resolvePipeline(s *Scenario) error {
	w := &s.Workload
	switch {
	case !w.isPipeline():
	case w.Topics != 1:
		return d.last("workload.topics").errorf("a pipeline makes its own three topics; leave the key out")
	case w.Subscriptions != 1:
		return d.last("workload.subscriptions").errorf("each stage of a pipeline is one subscription; leave the key out, and set workload.consumers")
	case w.Keys != 0:
		return d.last("workload.keys").errorf("a pipeline's keys are its accounts; set workload.accounts")
	case w.SizeBytes < transferBytes:
		return d.last("workload.size").errorf("a transfer takes %d bytes, and the size is %d", transferBytes, w.SizeBytes)
	}
	return nil
}

func (d *draft) resolveTransactions(s *Scenario) error {
	w := &s.Workload
	if !w.isTransactional() {
		w.Zombies, w.Aborts = 0, 0
		return d.overrule(d.last("workload.delivery", "workload.guard"), "workload.delivery exactly-once", "workload.zombies", "workload.aborts")
	}
	switch {
	case w.Acks != "all":
		return d.last("workload.acks").errorf("exactly-once needs acks all, but acks is %s", w.Acks)
	case d.given("workload.idempotence") && !w.Idempotence:
		return d.last("workload.idempotence").errorf("exactly-once needs idempotence; leave the key out")
	}
	return nil
}

func (d *draft) checkMishaps(s *Scenario) error {
	w := s.Workload
	if n := w.Crashes + w.Rebalances + w.Zombies; time.Duration(n)*minMishapGap > w.Duration {
		return d.last("workload.crashes", "workload.rebalances", "workload.zombies", "workload.duration").errorf(
			"%d crashes, rebalances and zombies do not fit in a duration of %s; allow at least %v for each", n, units.FormatDuration(w.Duration), minMishapGap)
	}
	return nil
}

// Streams counts the topics that the run makes, and the subscriptions that read one of them.
func (w Workload) Streams() (topics, readers int) {
	switch {
	case w.isPipeline():
		return 3, 3
	case w.isTransactional() && w.Subscriptions > 0:
		// One more topic takes every subscription's output.
		return w.Topics + 1, w.Subscriptions
	default:
		return w.Topics, w.Subscriptions
	}
}
