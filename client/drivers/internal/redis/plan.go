package redis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/unsupported"
	"github.com/brokerlab/brokerlab/internal/queuedefault"
)

// structure is the kind of key that holds a destination.
type structure string

const (
	stream  structure = "stream"
	list    structure = "list"
	channel structure = "channel"
)

// plan is a Spec with its defaults filled in, and how Redis is to meet it.
type plan struct {
	client.Spec
	structure structure
	// wait is how many replicas must have a message before it is acknowledged.
	wait int
	// deduplicates means that Message.ID is passed on.
	deduplicates bool
}

func planFor(spec client.Spec, s server) (plan, error) {
	p := plan{Spec: spec, structure: stream}
	p.Queue.Prefetch, p.Queue.AckWait = cmp.Or(spec.Queue.Prefetch, queuedefault.Prefetch), cmp.Or(spec.Queue.AckWait, queuedefault.AckWait)
	p.BatchBytes, p.FetchBytes = cmp.Or(spec.BatchBytes, 1<<20), cmp.Or(spec.FetchBytes, 1<<20)
	if p.Partitions = max(1, spec.Partitions); spec.Pattern != client.PatternLog {
		p.Partitions = 1
	}
	if spec.Pattern == client.PatternPubSub {
		p.structure = channel
	} else if spec.Durability == client.DurabilityReplicated || spec.Durability == "" && spec.Acks == client.AcksAll && spec.Replicas != 1 {
		// With the primary that makes a majority.
		p.wait = s.copies / 2
	}
	if err := p.readSettings(s); err != nil {
		return p, err
	}
	p.deduplicates = spec.Idempotence && spec.Pattern == client.PatternQueue && p.structure == stream && s.version >= withDeduplication
	return p, cmp.Or(p.checkOffered(s), p.checkDurability(s))
}

func (p *plan) readSettings(s server) (err error) {
	for _, name := range slices.Sorted(maps.Keys(p.Settings)) {
		switch value := p.Settings[name]; {
		case name == "structure" && (structure(value) == p.structure || structure(value) == list && p.Pattern == client.PatternQueue):
			p.structure = structure(value)
		case name == "structure":
			return unsupported.Errorf("the structure %.40q for the pattern %s: on Redis a log is a stream, a queue a stream or a list, and pub/sub a channel", value, p.Pattern)
		case name == "wait" && p.structure == channel:
			return unsupported.Errorf("the setting wait for pub/sub, since a channel keeps nothing")
		case name == "wait":
			if p.wait, err = strconv.Atoi(value); err != nil || p.wait < 0 || p.wait >= s.copies {
				return unsupported.Errorf("the setting wait is %.40q, and must be a number of replicas from 0 to %d, which is how many are online", value, s.copies-1)
			}
		default:
			return unsupported.Errorf("Redis has no setting %.60q for a destination, only structure and wait; the server's own go under target.settings", name)
		}
	}
	return nil
}

func (p *plan) checkOffered(s server) error {
	switch q := p.Queue; {
	case s.version < withSequenceIDs:
		return unsupported.Errorf("Redis %s; the driver needs 7.0 or later", s.settings["redis_version"])
	case !slices.Contains([]client.Pattern{client.PatternLog, client.PatternQueue, client.PatternPubSub}, p.Pattern):
		return unsupported.Errorf("the pattern %q on Redis", p.Pattern)
	case len(p.Groups) > 0:
		return unsupported.Errorf("Redis has no consumer groups that divide partitions; use fixed assignment, or the pattern queue")
	case p.Transactions:
		return unsupported.Errorf("Redis has no transactions that span sends and a consumer's progress")
	case p.Acks == client.AcksNone:
		return unsupported.Errorf("acks 0 on Redis, which answers every write; use 1 or all")
	case p.Compression != "" && p.Compression != client.NoCompression:
		return unsupported.Errorf("Redis has no compression")
	case q.MaxPriority > 0:
		return unsupported.Errorf("Redis has no priorities in a stream or a list")
	case q.MaxLength > 0:
		return unsupported.Errorf("Redis has no length limit that refuses a send; MAXLEN drops the oldest")
	case q.MaxDeliveries > 0 && p.structure != stream:
		return unsupported.Errorf("dead letters on a Redis %s, which counts no deliveries; use a stream", p.structure)
	case p.Retention > 0 && p.structure != stream:
		return unsupported.Errorf("retention on a Redis %s; only a stream has it", p.structure)
	case q.Prefetch < 0 || q.AckWait < time.Millisecond:
		return fmt.Errorf("a prefetch of %d and an ack wait of %v: both must be positive", q.Prefetch, q.AckWait)
	case p.Pattern == client.PatternQueue && len(p.Subscriptions) == 0:
		return unsupported.Errorf("a queue without a subscription")
	case !p.Existing && p.Replicas > s.copies:
		return unsupported.Errorf("%d replicas, since this Redis keeps %d of everything; use redis-sentinel or redis-cluster with that many nodes", p.Replicas, s.copies)
	}
	return nil
}

// checkDurability refuses what would need CONFIG SET, which is not a guest's to run.
func (p *plan) checkDurability(s server) error {
	switch d := p.Durability; {
	case d == "" || d == client.DurabilityNone:
	case d != client.DurabilityDisk && d != client.DurabilityReplicated:
		return unsupported.Errorf("the durability %q", d)
	case p.structure == channel:
		return unsupported.Errorf("the durability %s for pub/sub, since a Redis channel keeps nothing", d)
	case d == client.DurabilityDisk && s.persistence != syncedAlways:
		return unsupported.Errorf("the durability disk needs a Redis that is set to appendonly yes and appendfsync always")
	case d == client.DurabilityReplicated && s.copies < 2:
		return unsupported.Errorf("the durability replicated on a Redis without replicas; use redis-sentinel or redis-cluster")
	case d == client.DurabilityReplicated && p.wait < s.copies/2:
		return unsupported.Errorf("the durability replicated with the setting wait at %d, which is no majority of %d", p.wait, s.copies)
	}
	return nil
}

func (p *plan) byClient(s server) (features []client.Feature) {
	if p.Pattern == client.PatternQueue && (p.structure == list || s.version < withNack) {
		features = append(features, client.FeatureRedelivery, client.FeatureNack)
	}
	if p.Queue.MaxDeliveries > 0 {
		features = append(features, client.FeatureDeadLetters)
	}
	if p.Retention > 0 {
		features = append(features, client.FeatureRetention)
	}
	return features
}
