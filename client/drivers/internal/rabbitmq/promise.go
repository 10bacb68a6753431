package rabbitmq

import (
	"fmt"
	"strings"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/rabbitinfo"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// disconnections can each take a consumer's connection, or its queue, from it.
var disconnections = history.Guarantee{Unless: []history.Cause{
	history.NodeStop, history.Pause, history.NetworkFault, history.DiskFault, history.ConsumerCrash,
}}

func (l *layout) promise(q rabbitinfo.Queue) history.Promise {
	var p history.Promise
	say := func(sentence string) { p.Text = append(p.Text, sentence) }
	p.NoLoss, p.Text = l.keeping(q)
	// A node that was cut off, paused or restarted is behind for a while, and answers all the same.
	p.FreshReads.Unless = []history.Cause{history.NodeStop, history.Pause, history.NetworkFault}
	if dropsAny(q.Arguments) {
		p.NoLoss.Waived = true
		say("The queue drops messages that pass one of its limits.")
	}
	if p.Retention = expires(q); p.Retention {
		// Only a log has a start by which to tell what has expired.
		p.NoLoss.Waived = p.NoLoss.Waived || l.Pattern != client.PatternLog
		say("Old messages are dropped.")
	}
	say("No message is sent twice: one that was unconfirmed when its connection was lost has an unknown outcome.")
	switch {
	case l.Pattern == client.PatternPubSub:
		p.NoDuplicates, p.Order = disconnections, disconnections
		say("A subscriber gets what is sent while it is subscribed, once and in each producer's order, unless it has to connect again.")
	case l.Pattern == client.PatternLog:
		say("A producer's messages to one stream stay in order.")
	case l.Queue.AutoAck:
		p.NoLoss, p.NoDuplicates = p.NoLoss.Or(disconnections), disconnections
		p.NoLoss.Unless = append(p.NoLoss.Unless, history.Rebalance)
		say("A message is settled as it is sent to a consumer, and is lost if that consumer or its connection ends first.")
	default:
		say("A message is delivered again until it is acknowledged. RabbitMQ does not confirm an ack, so it may come again after one too.")
	}
	if q.Arguments["x-max-priority"] != "" {
		p.Order.Waived = true
		say("Waiting messages are delivered by priority.")
	} else if l.Pattern == client.PatternQueue {
		say("A producer's messages are first delivered in order.")
	}
	if l.countsDeliveries() {
		p.NoLoss = p.NoLoss.Or(history.Guarantee{Unless: []history.Cause{history.NodeStop, history.DiskFault}})
		say("A classic queue passes on its dead letters unconfirmed, and may lose them if its node stops.")
	}
	return p
}

// keeping says how safe a confirmed message is.
func (l *layout) keeping(q rabbitinfo.Queue) (history.Guarantee, []string) {
	majority := len(q.Replicas)/2 + 1
	where, survives := "on one node", "a crash"
	if majority > 1 {
		where, survives = fmt.Sprintf("on at least %d of %d replicas", majority, len(q.Replicas)), "a crash or a change of leader"
	}
	unsynced := []history.Cause{history.PowerCut, history.DiskLoss}
	switch {
	case !l.confirms():
		return history.Guarantee{Waived: true}, []string{"Nothing is confirmed (acks=0), so any message may be lost."}
	case q.Type == quorum:
		return history.Guarantee{Unless: []history.Cause{history.DiskLoss}, Copies: majority},
			[]string{"A confirmed message is in a quorum queue, synced to disk " + where + ". It survives " + survives + ", and a power cut."}
	case q.Type == stream:
		return history.Guarantee{Unless: unsynced, Copies: majority},
			[]string{"A confirmed message is in a stream " + where + ", and survives " + survives + ".",
				"It is not synced to disk first, so a power cut of that many nodes may lose it."}
	case q.Durable && l.persistent:
		return history.Guarantee{Unless: unsynced, Copies: 1},
			[]string{"A confirmed message is in the files of a classic queue on one node, and survives a crash of its process.",
				"It is not synced to disk first, so a power cut may lose it."}
	}
	return history.Guarantee{Unless: append(unsynced, history.NodeStop, history.DiskFault), Copies: 1},
		[]string{"A confirmed message is transient, in a classic queue on one node, and is lost if that node stops."}
}

// dropsAny says that a queue throws away messages that nobody has settled, other than for their age.
func dropsAny(arguments map[string]string) bool {
	if arguments["x-queue-type"] == stream {
		return false
	}
	_, deadLetters := arguments["x-dead-letter-exchange"]
	limited := arguments["x-max-length"] != "" || arguments["x-max-length-bytes"] != ""
	deliveries := arguments["x-delivery-limit"]
	return limited && !strings.HasPrefix(arguments["x-overflow"], "reject-publish") ||
		deliveries != "" && !strings.HasPrefix(deliveries, "-") && !deadLetters
}

func expires(q rabbitinfo.Queue) bool {
	return q.Arguments["x-message-ttl"] != "" || q.Arguments["x-max-age"] != "" || q.Type == stream && q.Arguments["x-max-length-bytes"] != ""
}

// nackRejects says that a negative confirm proves that no queue has the message. A quorum
// queue refuses a message before it takes it, but a classic one also nacks what it held when it died.
// An exchange that existed may have queues that the driver does not know.
func (l *layout) nackRejects() bool {
	return l.queueType == quorum && l.Pattern == client.PatternQueue && len(l.Subscriptions) == 1 && !l.Existing
}
