package loadgen

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/loadgen/internal/bank"
)

func (w Workload) validate() error {
	switch {
	case min(w.Topics, w.Partitions, w.Producers, w.Consumers) < 1 || w.Subscriptions < 0 || w.Subscriptions == 0 && !w.replays():
		return errors.New("a workload needs at least one topic, partition, producer and consumer and, outside a log, a subscription")
	case w.Producers > MaxClients || w.Subscriptions*w.Consumers > MaxClients:
		return fmt.Errorf("a topic can have at most %d producers and as many consumers", MaxClients)
	case w.sizeSpan().Least < stampBytes && w.Service == nil:
		return fmt.Errorf("a message needs %d bytes for its identity, and the size is %d", stampBytes, w.sizeSpan().Least)
	case w.Payload != nil && len(w.Payload) != w.SizeBytes:
		return fmt.Errorf("the payload has %d bytes, and the size is %d", len(w.Payload), w.SizeBytes)
	case !(w.Compressibility >= 0 && w.Compressibility <= 1):
		return errors.New("compressibility must be from 0 to 1")
	case !(w.Rate >= 0) || w.Keys < 0 || w.Warmup < 0 || w.Duration <= 0 || w.Drain <= 0:
		return errors.New("a workload needs a positive duration and drain, and no negative rate, warm-up or key count")
	}
	return cmp.Or(w.validatePattern(), w.validateDelivery(), w.validateShape(), w.validateCompany())
}

// validateCompany refuses what cannot be done among other people's messages, or with their program.
func (w Workload) validateCompany() error {
	switch {
	case !(w.Ceiling.Rate >= 0) || w.Ceiling.Bytes < 0:
		return errors.New("a ceiling cannot be negative")
	case w.isShared() && (w.Delivery == history.ExactlyOnce || w.Pipeline != nil || w.Queue.AutoAck):
		return errors.New("shared destinations and a service take no transactions, pipeline or automatic acknowledgement")
	case w.Service != nil && (w.Topics != 1 || w.Subscriptions != 1 || w.Groups != nil || w.Rate == 0 || w.Pattern == client.PatternPubSub || w.Backlog.Messages > 0):
		return errors.New("a service needs a log or a queue, one topic, one subscription, a rate, and no groups or backlog")
	}
	return nil
}

func (w Workload) validateShape() error {
	mishaps := w.Crashes + w.Rebalances + w.Zombies
	switch {
	case !w.Pace.Valid() || w.Rate == 0 && w.Pace.String() != "":
		return fmt.Errorf("no schedule has %v messages a second %v", w.Rate, w.Pace)
	case w.sizesVary() && w.Payload != nil || w.Replay != nil && (w.Sizes != nil || w.Pipeline != nil):
		return errors.New("a workload has at most one of a payload, sizes and a replay, and a pipeline has no replay")
	case w.sizeSpan().Mean != w.SizeBytes:
		return fmt.Errorf("the messages have %d bytes on average, and the size is %d", w.sizeSpan().Mean, w.SizeBytes)
	case w.ConsumeAfter && !w.isQueue() || (w.ConsumeAfter || w.Subscriptions == 0) && (mishaps > 0 || w.Backlog.Messages > 0):
		return errors.New("only a queue can be consumed afterwards, and a load of producers only has no crashes, rebalances, zombies or backlog")
	case w.Backlog.Messages != 0 && (w.Rate == 0 || w.Pace.Varies() || w.Conducted || mishaps > 0 || w.Pipeline != nil || w.Pattern == client.PatternPubSub):
		return errors.New("a backlog needs a constant rate, a log or a queue, and no faults")
	}
	return nil
}

func (w Workload) validateDelivery() error {
	switch {
	case w.Delivery != history.AtMostOnce && w.Delivery != history.AtLeastOnce && w.Delivery != history.ExactlyOnce:
		return fmt.Errorf("there is no delivery mode %q", w.Delivery)
	case w.Groups == nil && !w.isQueue() && (w.Delivery != history.AtLeastOnce || w.Pipeline != nil || w.Crashes != 0 || w.Rebalances != 0):
		return errors.New("delivery modes, pipelines, crashes and rebalances need groups or a queue")
	case w.Groups != nil && (w.Groups.SessionTimeout <= 0 || w.Groups.CommitInterval <= 0):
		return errors.New("groups need a positive session timeout and commit interval")
	case w.Delivery != history.ExactlyOnce && (w.Zombies != 0 || w.Aborts != 0):
		return errors.New("zombies and aborts need exactly-once delivery")
	case min(w.Crashes, w.Rebalances, w.Zombies) < 0 || !(w.Aborts >= 0 && w.Aborts < 1):
		return errors.New("crashes, rebalances and zombies may not be negative, and the share of aborts must be from 0 to below 1")
	case w.Pipeline == nil:
		return nil
	case w.Topics != 1 || w.Subscriptions != 1 || w.Keys != 0 || w.Pipeline.Accounts < 2:
		return errors.New("a pipeline needs one topic, one subscription, no keys and at least two accounts")
	case w.sizeSpan().Least < stampBytes+bank.TransferBytes:
		return fmt.Errorf("a transfer needs %d bytes, and the size is %d", stampBytes+bank.TransferBytes, w.sizeSpan().Least)
	}
	return nil
}
