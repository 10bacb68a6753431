package kafka

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// These are the last versions that name one group, and topics by name.
const (
	offsetCommitVersion = 8
	offsetFetchVersion  = 7
)

const tagPrefix = "brokerlab:"

func tagText(tag uint64) *string {
	if tag == 0 {
		return new("")
	}
	return new(tagPrefix + strconv.FormatUint(tag, 10))
}

// tagOf returns zero for what another program stored.
func tagOf(metadata *string) uint64 {
	if metadata == nil {
		return 0
	}
	digits, ours := strings.CutPrefix(*metadata, tagPrefix)
	if tag, err := strconv.ParseUint(digits, 10, 64); ours && err == nil {
		return tag
	}
	return 0
}

func (d *driver) Committed(ctx context.Context, group string) ([]client.Committed, error) {
	if err := d.abilities.groups(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	c, all := groupCoordinator(d.conn, group), d.partitions()
	var committed []client.Committed
	err := untilAnswered(ctx, func() (err error) {
		if committed, err = d.fetchOffsets(ctx, c, all); err == nil && len(committed) < len(all) {
			err = kerr.UnstableOffsetCommit
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("reading the offsets of group %s: %w", group, err)
	}
	return committed, nil
}

// fetchOffsets leaves out the partitions whose offsets an open transaction holds.
func (d *driver) fetchOffsets(ctx context.Context, c *coordinator, partitions []history.Position) ([]client.Committed, error) {
	request := &kmsg.OffsetFetchRequest{Group: c.key, RequireStable: true}
	for topic, positions := range d.byTopic(partitions) {
		t := kmsg.OffsetFetchRequestTopic{Topic: topic}
		for _, p := range positions {
			t.Partitions = append(t.Partitions, p.Partition)
		}
		request.Topics = append(request.Topics, t)
	}
	answer, err := c.ask(ctx, request, offsetFetchVersion)
	if err != nil {
		return nil, err
	}
	reply := answer.(*kmsg.OffsetFetchResponse)
	if err := c.errorFor(reply.ErrorCode); err != nil {
		return nil, err
	}
	replies := map[history.Position]kmsg.OffsetFetchResponseTopicPartition{}
	for _, t := range reply.Topics {
		if topic, known := d.topics[t.Topic]; known {
			for _, p := range t.Partitions {
				replies[partitionOf(history.Position{Topic: topic, Partition: p.Partition})] = p
			}
		}
	}
	var committed []client.Committed
	for _, at := range partitions {
		p, answered := replies[at]
		switch err := c.errorFor(p.ErrorCode); {
		case !answered:
			return nil, fmt.Errorf("the broker leaves out partition %d of %s", at.Partition, d.spec.Destinations[at.Topic])
		case err == nil:
			at.Offset = max(p.Offset, history.NoOffset)
			committed = append(committed, client.Committed{Next: at, Tag: tagOf(p.Metadata)})
		case !errors.Is(err, kerr.UnstableOffsetCommit):
			return nil, err
		}
	}
	return committed, nil
}

// commitOnce makes one attempt.
func (d *driver) commitOnce(ctx context.Context, c *coordinator, as client.Membership, next []history.Position, tag uint64) (history.Outcome, error) {
	if len(next) == 0 {
		return history.OK, nil
	}
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group, request.MemberID, request.Generation = as.Group, as.Member, as.Generation
	metadata := tagText(tag)
	for topic, positions := range d.byTopic(next) {
		t := kmsg.OffsetCommitRequestTopic{Topic: topic}
		for _, p := range positions {
			t.Partitions = append(t.Partitions, kmsg.OffsetCommitRequestTopicPartition{Partition: p.Partition, Offset: p.Offset, LeaderEpoch: -1, Metadata: metadata})
		}
		request.Topics = append(request.Topics, t)
	}
	reply, err := c.ask(ctx, request, offsetCommitVersion)
	if errors.Is(err, errNotSent) {
		return history.Rejected, err
	} else if err != nil {
		return history.Unknown, err
	}
	var answers []error
	for _, t := range reply.(*kmsg.OffsetCommitResponse).Topics {
		for _, p := range t.Partitions {
			answers = append(answers, c.errorFor(p.ErrorCode))
		}
	}
	return commitOutcome(len(next), answers)
}

// commitOutcome counts as a refusal only what a coordinator decides before it
// writes. NOT_COORDINATOR, say, is also the answer of one deposed after writing.
func commitOutcome(asked int, answers []error) (history.Outcome, error) {
	if len(answers) != asked {
		return history.Unknown, fmt.Errorf("the broker answers for %d of %d partitions", len(answers), asked)
	}
	var first error
	refused := 0
	for _, err := range answers {
		if first == nil {
			first = err
		}
		if isOutOfStep(err) || isAny(err, kerr.CoordinatorLoadInProgress, kerr.GroupIDNotFound, kerr.InvalidGroupID, kerr.GroupAuthorizationFailed,
			kerr.TopicAuthorizationFailed, kerr.OffsetMetadataTooLarge, kerr.InvalidCommitOffsetSize, kerr.UnknownTopicOrPartition) {
			refused++
		}
	}
	switch {
	case first == nil:
		return history.OK, nil
	case refused == asked:
		return history.Rejected, first
	default:
		return history.Unknown, first
	}
}

// isOutOfStep reports whether the group has moved on without the member's knowing.
func isOutOfStep(err error) bool {
	return isAny(err, kerr.IllegalGeneration, kerr.UnknownMemberID, kerr.RebalanceInProgress)
}
