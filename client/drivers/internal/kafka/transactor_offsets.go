package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

const (
	// firstProtocolVersion is the last of TxnOffsetCommit, EndTxn and AddOffsetsToTxn in the first protocol.
	firstProtocolVersion = 4
	// concurrentPause is short, since the last transaction's markers take milliseconds.
	concurrentPause = 5 * time.Millisecond
)

func (t *transactor) Offsets(ctx context.Context, of client.Membership, next []history.Position, tag uint64) error {
	err := cmp.Or(t.spent, errNoTransaction)
	if t.open != nil {
		err = markFenced(t.addOffsets(ctx, of, next, tag))
		t.open.offsetsFailure = cmp.Or(t.open.offsetsFailure, err)
	}
	if err != nil {
		return fmt.Errorf("adding the offsets of group %s to a transaction of %s: %w", of.Group, t.id, err)
	}
	return nil
}

func (t *transactor) addOffsets(ctx context.Context, of client.Membership, next []history.Position, tag uint64) error {
	if err := t.driver.checkPositions(next); err != nil || len(next) == 0 {
		return err
	}
	id, epoch, err := t.conn.ProducerID(ctx)
	if err != nil {
		return err
	}
	// The second protocol enrols the group by itself, but would raise the epoch at the end.
	// That must be the library's doing, and it ends only a transaction that has sends.
	version := int16(firstProtocolVersion + 1)
	if !t.driver.abilities.epochPerTransaction || !t.open.sent {
		version = firstProtocolVersion
		enrol := &kmsg.AddOffsetsToTxnRequest{TransactionalID: t.id, ProducerID: id, ProducerEpoch: epoch, Group: of.Group}
		if _, err := t.ask(ctx, t.coordinator, enrol, version, func(r kmsg.Response) int16 { return r.(*kmsg.AddOffsetsToTxnResponse).ErrorCode }); err != nil {
			return err
		}
	}
	t.open.hasOffsets = true

	request := &kmsg.TxnOffsetCommitRequest{
		TransactionalID: t.id, ProducerID: id, ProducerEpoch: epoch, Group: of.Group, MemberID: of.Member, Generation: of.Generation,
	}
	metadata := tagText(tag)
	for topic, positions := range t.driver.byTopic(next) {
		rt := kmsg.TxnOffsetCommitRequestTopic{Topic: topic}
		for _, p := range positions {
			rt.Partitions = append(rt.Partitions, kmsg.TxnOffsetCommitRequestTopicPartition{Partition: p.Partition, Offset: p.Offset, LeaderEpoch: -1, Metadata: metadata})
		}
		request.Topics = append(request.Topics, rt)
	}
	if t.groups[of.Group] == nil {
		t.groups[of.Group] = groupCoordinator(t.conn, of.Group)
	}
	_, err = t.ask(ctx, t.groups[of.Group], request, version, func(r kmsg.Response) (code int16) {
		for _, rt := range r.(*kmsg.TxnOffsetCommitResponse).Topics {
			for _, p := range rt.Partitions {
				code = cmp.Or(code, p.ErrorCode)
			}
		}
		return code
	})
	return err
}

// endOffsetsOnly ends a transaction that the library knows nothing of.
func (t *transactor) endOffsetsOnly(ctx context.Context, commit bool) (attempts int, err error) {
	id, epoch, err := t.conn.ProducerID(ctx)
	if err != nil {
		return 0, errors.Join(kerr.OperationNotAttempted, err)
	}
	request := &kmsg.EndTxnRequest{TransactionalID: t.id, ProducerID: id, ProducerEpoch: epoch, Commit: commit}
	return t.ask(ctx, t.coordinator, request, firstProtocolVersion, func(r kmsg.Response) int16 { return r.(*kmsg.EndTxnResponse).ErrorCode })
}

// ask never sends a request again while an earlier copy may be on its way, since
// that copy could become part of a later transaction.
func (t *transactor) ask(ctx context.Context, c *coordinator, request kmsg.Request, version int16, codeOf func(kmsg.Response) int16) (attempts int, err error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	for {
		reply, err := c.ask(ctx, request, version)
		if !errors.Is(err, errNotSent) {
			attempts++
			if err != nil {
				t.open.unanswered = err
				return attempts, err
			}
			err = c.errorFor(codeOf(reply))
		}
		if err == nil || isFinal(err) {
			return attempts, err
		}
		pause := retryPause
		if errors.Is(err, kerr.ConcurrentTransactions) {
			pause = concurrentPause
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return attempts, err
		}
	}
}
