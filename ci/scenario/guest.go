package scenario

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/ci/scenario/internal/spec"
	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/target"
	"github.com/brokerlab/brokerlab/internal/units"
	"github.com/brokerlab/brokerlab/linearizability"
	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/loadgen"
)

// ErrCeiling is wrapped by the error of a run that does not fit in what Options.SpentBytes leaves of the ceiling.
var ErrCeiling = errors.New("the ceiling on bytes was reached")

const unknownPromise = "The promise is unknown, since the broker does not let its settings be read. State it with --durability, or demand it with --require."

// fitGuest puts the user's own names in place of the run's.
func (r *run) fitGuest() error {
	s, w := &r.spec, &r.workload
	w.Shared = s.UsesExisting()
	if w.Groups != nil {
		w.Groups.Name = s.Guest.Group
	}
	if w.Pattern == client.PatternQueue && (w.Shared || s.HasApplication()) && s.Target.Protocol() == target.RabbitMQ {
		w.Subscription = new("")
	} else if s.Guest.Group != "" {
		w.Subscription = &s.Guest.Group
	}
	left := s.Ceiling.Bytes - r.options.SpentBytes
	if s.Ceiling.Bytes > 0 && r.options.SpentBytes > 0 && left < max(s.PlannedBytes(), int64(w.MaxMessageBytes())*minMeasured) {
		return fmt.Errorf("%w: %s of %s are left, which is too little for the next run", ErrCeiling, units.FormatBytes(max(0, left)), units.FormatBytes(s.Ceiling.Bytes))
	}
	if w.Ceiling.Rate = s.Ceiling.Rate; s.Ceiling.Bytes > 0 {
		w.Ceiling.Bytes = max(1, left/r.ownCopies())
	}
	return nil
}

// ownCopies is how many messages the run's own clients write for each that is scheduled.
func (r *run) ownCopies() int64 {
	if r.spec.HasApplication() {
		return 1
	}
	return int64(r.workload.Copies())
}

// preflight names all that a login lacks, before anything is created or sent.
func (r *run) preflight(ctx context.Context) error {
	guest, can := r.driver.(client.Guest)
	if !can || r.launches() {
		return nil
	}
	missing, err := guest.Preflight(ctx, r.destinations)
	if err != nil || len(missing) == 0 {
		return err
	}
	who, hint := "an anonymous client", ""
	if user := r.spec.Target.Login.User; user != "" {
		who = "the user " + user
	}
	if !r.destinations.Existing {
		hint = ". To use what exists, pass --topic and --group; to stay under an allowed prefix, --prefix"
	} else if r.spec.Guest.Group == "" && len(r.destinations.Groups) > 0 {
		hint = ". To use a group that is allowed, pass --group"
	}
	return fmt.Errorf("preflight: %s lacks %s. Nothing was sent%s", who, strings.Join(missing, "; "), hint)
}

// checkExisting refuses destinations on which the load could cost others their messages.
func (r *run) checkExisting(ctx context.Context) error {
	if !r.destinations.Existing {
		return nil
	}
	if r.deployment.Promise.Compaction {
		return fmt.Errorf("%w: a compacted topic, where the run's keys could replace other people's messages", errors.ErrUnsupported)
	}
	if i := slices.IndexFunc(r.deployment.Settings, func(s client.Setting) bool { return s.Name == "retention.bytes" && s.Value != "-1" }); i >= 0 {
		r.notes = append(r.notes, "The topic is limited in size (retention.bytes), so this run's messages may have pushed older ones out.")
	}
	if queues, has := r.driver.(client.Queues); has && r.destinations.Pattern == client.PatternQueue {
		depth, err := queues.Depth(ctx, r.destinations.Subscriptions[0])
		if err == nil && depth > 0 {
			err = fmt.Errorf("%w: a queue that holds other people's messages, since consuming takes them away; give the run an empty one of its own", errors.ErrUnsupported)
		}
		return err
	}
	return nil
}

// withUnknown excuses what any setting could, since the run cannot tell which are in force.
func withUnknown(p history.Promise) history.Promise {
	p.NoLoss.Waived, p.Text = true, []string{unknownPromise}
	return p
}

// doubtsAsGuest keeps loss under an unknown promise from passing, and a load that its ceiling cut short.
func doubtsAsGuest(r *result.Run, s spec.Scenario) (doubts []string) {
	lost := func(a result.Anomaly) bool {
		return a.Count > 0 && a.Allowed && (a.Kind == string(linearizability.Lost) || a.Kind == string(linearizability.LostProcessing) && r.Application != nil)
	}
	if r.PromiseUnknown && slices.ContainsFunc(r.Anomalies, lost) {
		doubts = append(doubts, "Messages were lost, and whether the settings allow that is unknown.")
	}
	if c := r.Ceiling; c != nil && c.Exhausted && (s.Workload.Rate > 0 || len(s.Faults) > 0) {
		doubts = append(doubts, fmt.Sprintf("The run was cut short after %.1f s: it reached its ceiling on bytes.", r.WarmupS+r.DurationS))
	}
	return doubts
}

// warningsAsGuest says where a figure is that of a quota or a ceiling.
func warningsAsGuest(r *result.Run) (warnings []string) {
	if t := r.Throttling; t != nil {
		warnings = append(warnings, fmt.Sprintf("A quota throttled the clients for %.1f s, so the throughput and the latency are the quota's, and say nothing of the broker's capacity.", t.Seconds))
	}
	if heldByCeiling(r) {
		warnings = append(warnings, fmt.Sprintf("The ceiling of %s messages a second held the producers back for %.1f s, so the broker may do more.", units.FormatNumber(r.Ceiling.Rate), r.Ceiling.HeldS))
	}
	if c := r.Ceiling; c != nil && c.Exhausted && r.Load.Rate == 0 {
		warnings = append(warnings, fmt.Sprintf("The load reached its ceiling on bytes after %.1f s, and ended there.", r.WarmupS+r.DurationS))
	}
	return warnings
}

// heldByCeiling leaves out the moments that any schedule near its ceiling waits.
func heldByCeiling(r *result.Run) bool {
	const noticeable = 0.05
	return r.Ceiling != nil && r.Ceiling.HeldS > noticeable*(r.WarmupS+r.DurationS)
}

func (r *run) spentBytes(load *loadgen.Measurements) int64 {
	if load.Ceiling == nil {
		return 0
	}
	return load.Ceiling.SentBytes * r.ownCopies()
}
