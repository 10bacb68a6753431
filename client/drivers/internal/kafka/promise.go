package kafka

import (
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
	if d.fsync {
		return g, append(text, "It is synced to disk first, so it survives a power cut.")
	}
	g.Unless = append(g.Unless, history.PowerCut)
	return g, append(text, "It is not synced to disk first, so a power cut may lose it.")
}
