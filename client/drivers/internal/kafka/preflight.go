package kafka

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/unsupported"
)

// maxMissing keeps the answer readable for a run with thousands of topics.
const maxMissing = 12

// Preflight goes by the operations that the broker says the login has, which it
// tells even of a topic or a group that does not exist yet.
func (d *driver) Preflight(ctx context.Context, spec client.Spec) (missing []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	if err := checkPattern(spec); err != nil {
		return nil, err
	}
	planned := &driver{spec: spec, visible: int32(len(spec.Destinations))}
	if spec.Pattern == client.PatternQueue {
		planned.layOutQueues()
	}
	if missing, err = d.missingOnTopics(ctx, planned.spec); err != nil {
		return nil, fmt.Errorf("asking what the login may do with the topics: %w", err)
	}
	for _, name := range planned.spec.Groups {
		if len(missing) >= maxMissing {
			break
		}
		if allowed, err := d.mayJoin(ctx, name, spec.ExistingGroups); err != nil {
			return nil, err
		} else if !allowed {
			missing = append(missing, "READ on the group "+name)
		}
	}
	return missing[:min(len(missing), maxMissing)], nil
}

// lacks believes only a broker that gives the operations.
func lacks(operations int32, op kmsg.ACLOperation) bool {
	return operations != math.MinInt32 && operations != 0 && operations&(1<<op) == 0
}

func (d *driver) missingOnTopics(ctx context.Context, spec client.Spec) (missing []string, err error) {
	request := kmsg.NewPtrMetadataRequest()
	request.IncludeTopicAuthorizedOperations = true
	for _, name := range spec.Destinations {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	reply, err := request.RequestWith(ctx, d.conn)
	if err != nil {
		return nil, err
	}
	needed := []kmsg.ACLOperation{kmsg.ACLOperationWrite, kmsg.ACLOperationRead}
	if !spec.Existing {
		// Without it the run could not clean up. CREATE may also be given on the cluster, so it is tried out below.
		needed = append(needed, kmsg.ACLOperationDelete)
	}
	for _, topic := range reply.Topics {
		for _, op := range needed {
			if topic.Topic != nil && (topic.ErrorCode == kerr.TopicAuthorizationFailed.Code || lacks(topic.AuthorizedOperations, op)) {
				missing = append(missing, fmt.Sprintf("%v on the topic %s", op, *topic.Topic))
			}
		}
	}
	if !spec.Existing {
		// Any other answer is for Provision to meet, and to explain.
		tried, _ := d.admin.ValidateCreateTopics(ctx, 1, 1, nil, spec.Destinations[0])
		if isAny(tried.Error(), kerr.TopicAuthorizationFailed, kerr.ClusterAuthorizationFailed) {
			missing = slices.Insert(missing, 0, "CREATE on the topic "+spec.Destinations[0])
		}
	}
	return missing, nil
}

// mayJoin refuses a given group that is in use, since the run would take partitions from its members.
func (d *driver) mayJoin(ctx context.Context, name string, given bool) (allowed bool, err error) {
	var group kadm.DescribedGroup
	err = untilAnswered(ctx, func() error {
		groups, err := d.admin.DescribeGroups(ctx, name)
		if group = groups[name]; err == nil && !errors.Is(group.Err, kerr.GroupIDNotFound) {
			return group.Err
		}
		return err
	})
	if errors.Is(err, kerr.GroupAuthorizationFailed) {
		return false, nil
	}
	if given && len(group.Members) > 0 {
		return false, unsupported.Errorf("the group %s has %d members, who would lose partitions to this run; give it a group of its own", name, len(group.Members))
	}
	// DESCRIBE is not enough, and only a request that needs READ can tell. No member has this id, so it does nothing.
	beat := &kmsg.HeartbeatRequest{Group: name, MemberID: "brokerlab-preflight", Generation: -1}
	reply, err := beat.RequestWith(ctx, d.conn)
	return err != nil || reply.ErrorCode != kerr.GroupAuthorizationFailed.Code, ctx.Err()
}
