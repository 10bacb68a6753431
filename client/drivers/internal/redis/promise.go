package redis

import (
	"fmt"
	"strconv"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// keeping says what loses a message at each level of persistence, besides the loss of the disk.
var keeping = map[persistence]struct {
	unless []history.Cause
	text   string
}{
	inMemory: {[]history.Cause{history.NodeStop, history.PowerCut},
		"An acknowledged message is in memory only, and is lost if the server stops."},
	snapshots: {[]history.Cause{history.NodeStop, history.PowerCut},
		"An acknowledged message is in memory, and reaches the disk with the next snapshot, so a crash may lose it."},
	// Redis puts off even the write while an earlier sync is under way.
	syncedEverySecond: {[]history.Cause{history.NodeStop, history.PowerCut},
		"An acknowledged message reaches the disk within about a second (appendfsync everysec), so a power cut may lose it, and so may a crash while the disk is slow."},
	neverSynced: {[]history.Cause{history.DiskFault, history.PowerCut},
		"An acknowledged message is written to the append-only file but may not be synced, so it survives a crash of the process but not a power cut."},
	syncedAlways: {nil,
		"An acknowledged message is synced to the primary's append-only file first (appendfsync always), so it survives a power cut."},
}

// interruptions can lose a reply, or keep a consumer from renewing what it holds.
var interruptions = history.Guarantee{Unless: []history.Cause{
	history.NodeStop, history.Failover, history.Pause, history.NetworkFault, history.PowerCut, history.DiskFault, history.DiskLoss,
}}

func (p *plan) promise(s server) history.Promise {
	const once = "A send is never repeated unless it was refused, so each message is written at most once, and in its producer's order."
	if p.structure == channel {
		return history.Promise{NoLoss: history.Guarantee{Waived: true}, Text: []string{
			"A channel keeps nothing: a subscriber misses what is published while it is disconnected, and is disconnected if it falls far behind.", once,
		}}
	}
	kept := keeping[s.persistence]
	promise := history.Promise{Retention: p.Retention > 0, Text: []string{kept.text}}
	// Copies stays at one, since a primary that comes back with less makes its replicas match it.
	promise.NoLoss = history.Guarantee{Unless: kept.unless}.Or(history.Guarantee{Unless: []history.Cause{history.DiskLoss}})
	if s.copies > 1 {
		promise.NoLoss.Unless = append(promise.NoLoss.Unless, history.Failover)
		promise.FreshReads.Unless = []history.Cause{history.Pause, history.NetworkFault}
		text := "Replication is asynchronous, so a failover may lose it."
		if p.wait > 0 {
			text = fmt.Sprintf("It has also reached %d of the primary's %d replicas (WAIT). That makes a loss in a failover less likely, but Redis does not rule it out.", p.wait, s.copies-1)
		}
		promise.Text = append(promise.Text, text)
	}
	if s.evicts {
		promise.NoLoss.Waived = true
		promise.Text = append(promise.Text, "The server evicts any key when it reaches maxmemory, so any message may be lost.")
	}
	promise.Text = append(promise.Text, once)
	if p.Pattern != client.PatternQueue {
		return promise
	}
	promise.NoDuplicates = interruptions.Or(history.Guarantee{Unless: []history.Cause{history.FailedCommit}})
	if p.Queue.AutoAck {
		promise.NoLoss = promise.NoLoss.Or(interruptions).Or(history.Guarantee{Unless: []history.Cause{history.ConsumerCrash}})
		promise.Text = append(promise.Text, "A message is settled as it is handed out, so it is lost with its consumer or its connection.")
	} else {
		promise.Text = append(promise.Text, fmt.Sprintf("A message is delivered again if its consumer is not heard from for %v, or if a fault undoes its acknowledgement.", p.Queue.AckWait))
	}
	return promise
}

func (p *plan) deployment(s server) client.Deployment {
	d := client.Deployment{
		Promise: p.promise(s), Nodes: s.nodes, Replicas: s.copies, Partitions: p.Partitions,
		ConfirmsAcks: p.Pattern == client.PatternQueue && !p.Queue.AutoAck, ByClient: p.byClient(s),
		Library: "github.com/redis/go-redis/v9",
		Settings: []client.Setting{
			{Group: "producer", Name: "wait", Value: strconv.Itoa(p.wait)},
			{Group: "producer", Name: "linger", Value: p.Linger.String()},
			{Group: "topic", Name: "structure", Value: string(p.structure)},
		},
	}
	for _, name := range s.settingNames() {
		d.Settings = append(d.Settings, client.Setting{Group: "broker", Name: name, Value: s.settings[name]})
	}
	if d.PromiseUnknown = s.secretive && p.Durability == "" && p.structure != channel; s.secretive && !d.PromiseUnknown {
		d.Warnings = append(d.Warnings, "The server refuses CONFIG GET, so it is taken to keep on disk only what the stated durability needs.")
	}
	if p.Replicas > 0 && p.Replicas < s.copies {
		d.Warnings = append(d.Warnings, fmt.Sprintf("Redis replicates a whole server, so there are %d copies and not the %d asked for.", s.copies, p.Replicas))
	}
	return d
}
