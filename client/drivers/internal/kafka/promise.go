package kafka

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// durability is the settings that a promise depends on.
type durability struct {
	acks                         client.Acks
	replicas, minInSync          int
	idempotent, fsync, uncleanOK bool
}

func durabilityOf(spec client.Spec, topic map[string]string) durability {
	minInSync, err := strconv.Atoi(topic["min.insync.replicas"])
	if err != nil {
		minInSync = 1
	}
	return durability{
		acks:       spec.Acks,
		replicas:   spec.Replicas,
		minInSync:  minInSync,
		idempotent: spec.Idempotence,
		fsync:      topic["flush.messages"] == "1",
		uncleanOK:  strings.EqualFold(topic["unclean.leader.election.enable"], "true"),
	}
}

func (d durability) promise() history.Promise {
	var p history.Promise
	p.NoLoss, p.Text = d.loss()
	p.DurableOffsets.Unless = []history.Cause{history.PowerCut, history.DiskLoss}
	// A node that was cut off or paused answers for a while as if it still led.
	p.FreshReads.Unless = []history.Cause{history.Pause, history.NetworkFault}
	if d.idempotent {
		p.Text = append(p.Text, "Each message is written once, even if it is sent again.",
			"A producer's messages to one partition stay in order, and so do those with one key.")
		return p
	}
	p.NoDuplicates.Unless = []history.Cause{history.Resend}
	p.Order.Unless = []history.Cause{history.Resend}
	p.Text = append(p.Text, "Idempotence is off: each message is written once and in its producer's order, unless a request has to be sent again.")
	return p
}

func (d durability) loss() (history.Guarantee, []string) {
	var g history.Guarantee
	var text []string
	// With one replica there is no other leader to fail over to.
	if d.replicas > 1 && (d.acks != client.AcksAll || d.uncleanOK) {
		g.Unless = append(g.Unless, history.Failover)
	}
	switch {
	case d.acks == client.AcksNone:
		g.Waived = true
		return g, []string{"Nothing is acknowledged (acks=0), so any message may be lost."}
	case d.replicas == 1:
		text = []string{"An acknowledged message is in the log of one broker, and survives a crash of its process but not the loss of its disk."}
	case d.acks == client.AcksLeader:
		text = []string{"An acknowledged message is on the leader alone (acks=1), and may be lost if the leader changes."}
	case d.uncleanOK:
		text = []string{"An acknowledged message is on every in-sync replica, but may be lost in a failover, since a replica that is behind may be elected."}
	default:
		text = []string{fmt.Sprintf("An acknowledged message is on at least %d of %d replicas, and survives a change of leader.", d.minInSync, d.replicas)}
	}
	reach := ""
	if g.Copies = 1; d.acks == client.AcksAll && min(d.minInSync, d.replicas) > 1 {
		g.Copies = min(d.minInSync, d.replicas)
		reach = fmt.Sprintf(" of %d nodes together", g.Copies)
	}
	if d.fsync {
		g.Unless = append(g.Unless, history.DiskLoss)
		return g, append(text, "It is synced to disk first, so it survives a power cut.")
	}
	g.Unless = append(g.Unless, history.PowerCut, history.DiskLoss)
	return g, append(text, "It is not synced to disk first, so a power cut"+reach+" may lose it.")
}

// promiseOffsets goes by the topic that holds the groups' offsets.
func promiseOffsets(p *history.Promise, offsets durability) {
	p.DurableOffsets, _ = offsets.loss()
	p.Text = append(p.Text, "An acknowledged offset commit "+offsets.keeping()+".")
}

// promiseTransactions goes by the topic that holds the transactions' state.
func promiseTransactions(p *history.Promise, state durability, epochPerTransaction bool) {
	// Whatever can lose the decision, a message or an offset can tear a transaction.
	decision, _ := state.loss()
	p.Atomicity = decision.Or(p.NoLoss).Or(p.DurableOffsets)
	p.Text = append(p.Text,
		"A transaction's messages and offsets are committed all or none, a read_committed consumer sees no others, and a fenced producer commits nothing.",
		"The decision to commit "+state.keeping()+".")
	if !epochPerTransaction {
		// This is a known bug and no weak setting, so it is told and not excused.
		p.Text = append(p.Text, "The broker has only the first transaction protocol, in which a delayed request can join or end a later transaction. That would break this promise.")
	}
}

// keeping says how safe a coordinator's record is.
func (d durability) keeping() string {
	text := fmt.Sprintf("is on at least %d of %d replicas", min(d.minInSync, d.replicas), d.replicas)
	switch {
	case d.replicas == 1:
		text = "is on one broker"
	case d.uncleanOK:
		text += ", yet may be lost in a failover"
	}
	if d.fsync {
		return text + ", and is synced to disk"
	}
	return text + ", and is not synced to disk"
}

// cleanupOf says whether a topic may drop messages while a run lasts.
func cleanupOf(topic map[string]string) (retention, compaction bool) {
	policy := cmp.Or(topic["cleanup.policy"], "delete")
	bytes, bytesErr := strconv.ParseInt(topic["retention.bytes"], 10, 64)
	ms, msErr := strconv.ParseInt(topic["retention.ms"], 10, 64)
	limited := bytesErr == nil && bytes >= 0 || msErr == nil && ms >= 0 && ms < runRetention.Milliseconds()
	return limited && strings.Contains(policy, "delete"), strings.Contains(policy, "compact")
}

// weaken lowers one topic's settings to another's, where those promise or allow less.
func weaken(topic, other map[string]string) {
	for _, name := range []string{"min.insync.replicas", "max.message.bytes", "retention.bytes", "retention.ms"} {
		// Unsigned, the -1 that means no limit is the largest.
		have, _ := strconv.ParseInt(topic[name], 10, 64)
		if less, err := strconv.ParseInt(other[name], 10, 64); err == nil && uint64(less) < uint64(have) {
			topic[name] = other[name]
		}
	}
	if other["flush.messages"] != "1" {
		topic["flush.messages"] = other["flush.messages"]
	}
	if strings.EqualFold(other["unclean.leader.election.enable"], "true") {
		topic["unclean.leader.election.enable"] = "true"
	}
	if topic["cleanup.policy"] != other["cleanup.policy"] {
		topic["cleanup.policy"] = "compact,delete"
	}
}
