package sim

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/peer"
)

const (
	// sharedPartitions is how many a group divides among its members.
	sharedPartitions = 4
	// A join is answered before the client gives up on it.
	sessionMillis, rebalanceMillis = 1500, 1200
)

var errCrashed = errors.New("the member has crashed")

// member is one consumer of a group, through all its crashes. Its assignment is a list of partitions, a byte each.
type member struct {
	*cluster
	ledger *groupLedger
	random *rand.Rand
	seat   int
	static bool
	pace   time.Duration
	// unruly lets it crash and stall until it ends.
	unruly context.Context

	coordinator *client // nil after any failure
	id          string
	generation  int32
	owned       []byte
	// assignedBy is the node that answered this generation's sync, or 0 if a join is due.
	assignedBy int32
}

func (m *member) run(ctx context.Context) {
	defer m.hangUp()
	for rest := backOff; peer.Pause(ctx, rest); {
		if rest = backOff; !m.findCoordinator() {
			continue
		}
		var err error
		if m.assignedBy == 0 {
			err = m.rebalance()
		} else {
			err = m.work()
		}
		switch {
		case err == nil && m.slips(60):
			rest = 2 * sessionMillis * ms // and then it commits as if nothing had happened
		case err == nil:
			rest = time.Duration(m.random.Int64N(int64(2 * m.pace)))
		case errors.Is(err, errCrashed):
			m.hangUp()
			m.id, m.assignedBy, rest = "", 0, anyDuration(m.random)
		case errors.Is(err, kerr.UnknownMemberID), errors.Is(err, kerr.FencedInstanceID):
			m.id, m.assignedBy = "", 0
		case fenced(err), errors.Is(err, kerr.MemberIDRequired):
			m.assignedBy = 0
		default:
			if refused, ok := errors.AsType[*kerr.Error](err); ok && !refused.Retriable {
				m.t.Errorf("a member of %s got an error that stops a consumer: %v", m.ledger.name, err)
			}
			m.hangUp()
		}
	}
}

// fenced reports whether a request was refused for who sent it or when.
func fenced(err error) bool {
	return errors.Is(err, kerr.IllegalGeneration) || errors.Is(err, kerr.RebalanceInProgress) ||
		errors.Is(err, kerr.UnknownMemberID) || errors.Is(err, kerr.FencedInstanceID)
}

func (m *member) slips(oneIn int) bool { return m.unruly.Err() == nil && m.random.IntN(oneIn) == 0 }

func (m *member) instanceID() *string {
	if !m.static {
		return nil
	}
	return new(fmt.Sprint("seat", m.seat))
}

func (m *member) findCoordinator() bool {
	if m.coordinator == nil {
		asked := m.client(pick(m.random, m.ids...))
		defer asked.close()
		found, err := call[*kmsg.FindCoordinatorResponse](asked, &kmsg.FindCoordinatorRequest{Version: 2, CoordinatorKey: m.ledger.name})
		if err == nil && found.ErrorCode == 0 {
			m.coordinator = m.client(found.NodeID)
		}
	}
	return m.coordinator != nil
}

func (m *member) hangUp() {
	if m.coordinator != nil {
		m.coordinator.close()
		m.coordinator = nil
	}
}

func (m *member) rebalance() error {
	before := *m
	joined, err := m.join()
	if err != nil {
		return err
	}
	if m.slips(10) {
		m.took(crashBeforeSync)
		return errCrashed
	}
	// A leader deals differently each time, so a generation that is assigned twice shows.
	req := &kmsg.SyncGroupRequest{Version: 3, Group: m.ledger.name, Generation: m.generation, MemberID: m.id, InstanceID: m.instanceID()}
	for _, other := range joined.Members {
		req.GroupAssignment = append(req.GroupAssignment, kmsg.SyncGroupRequestGroupAssignment{MemberID: other.MemberID})
	}
	for i, partition := range m.random.Perm(sharedPartitions) {
		if len(joined.Members) > 0 {
			share := &req.GroupAssignment[i%len(joined.Members)].MemberAssignment
			*share = append(*share, byte(partition))
		}
	}
	synced, err := call[*kmsg.SyncGroupResponse](m.coordinator, req)
	if err == nil {
		err = kerr.ErrorForCode(synced.ErrorCode)
	}
	if err != nil {
		return err
	}
	m.ledger.sawAssignment(m.generation, m.seat, synced.MemberAssignment)
	if err := m.read(); err != nil {
		return err
	}
	m.owned, m.assignedBy = synced.MemberAssignment, m.coordinator.id
	if before.id == m.id && before.generation > 0 && before.generation < m.generation && m.slips(2) {
		// A commit was held up on its way. Only its generation tells it from a good one.
		_ = before.commit(before.owned)
	}
	return nil
}

func (m *member) join() (*kmsg.JoinGroupResponse, error) {
	req := &kmsg.JoinGroupRequest{
		Version: 5, Group: m.ledger.name, MemberID: m.id, InstanceID: m.instanceID(), SessionTimeoutMillis: sessionMillis, RebalanceTimeoutMillis: rebalanceMillis,
		ProtocolType: "sim", Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "deal"}},
	}
	if err := m.coordinator.send(req); err != nil {
		return nil, err
	}
	if m.id != "" && m.slips(10) {
		time.Sleep(ms)
		m.took(crashInJoin)
		return nil, errCrashed
	}
	joined, err := receive[*kmsg.JoinGroupResponse](m.coordinator, req)
	if err != nil {
		return nil, err
	}
	if err = kerr.ErrorForCode(joined.ErrorCode); err == nil || errors.Is(err, kerr.MemberIDRequired) {
		m.id, m.generation = joined.MemberID, joined.Generation
	}
	if err == nil {
		m.ledger.sawGeneration(m.generation, m.coordinator.id, joined.Members)
	}
	return joined, err
}

func (m *member) work() error {
	if m.slips(80) {
		return errCrashed
	}
	if err := m.commit(m.owned); err != nil {
		return err
	}
	beat, err := call[*kmsg.HeartbeatResponse](m.coordinator, &kmsg.HeartbeatRequest{
		Version: 3, Group: m.ledger.name, Generation: m.generation, MemberID: m.id, InstanceID: m.instanceID(),
	})
	if err == nil {
		err = kerr.ErrorForCode(beat.ErrorCode)
	}
	if err == nil {
		if m.ledger.sawProgress(m.seat, m.generation); m.coordinator.id != m.assignedBy {
			m.took(followedMove)
		}
	}
	return err
}

// commit gives its partitions an offset that no other commit has.
func (m *member) commit(partitions []byte) error {
	if len(partitions) == 0 {
		return nil
	}
	attempt := m.ledger.beginCommit(m.generation, partitions)
	asked := kmsg.OffsetCommitRequestTopic{Topic: topic}
	for _, partition := range partitions {
		asked.Partitions = append(asked.Partitions, kmsg.OffsetCommitRequestTopicPartition{Partition: int32(partition), Offset: attempt.offset})
	}
	resp, err := call[*kmsg.OffsetCommitResponse](m.coordinator, &kmsg.OffsetCommitRequest{
		Version: 7, Group: m.ledger.name, Generation: m.generation, MemberID: m.id, InstanceID: m.instanceID(), Topics: []kmsg.OffsetCommitRequestTopic{asked},
	})
	if err == nil {
		err = kerr.ErrorForCode(resp.Topics[0].Partitions[0].ErrorCode)
	}
	m.ledger.endCommit(attempt, m.coordinator.id, err)
	if err != nil && !fenced(err) && m.generation < 0 {
		m.hangUp()
	}
	return err
}

// read fetches every partition's offset, from the node that has just assigned the generation.
func (m *member) read() error {
	asked := kmsg.OffsetFetchRequestTopic{Topic: topic}
	for partition := range int32(sharedPartitions) {
		asked.Partitions = append(asked.Partitions, partition)
	}
	resp, err := call[*kmsg.OffsetFetchResponse](m.coordinator, &kmsg.OffsetFetchRequest{Version: 5, Group: m.ledger.name, Topics: []kmsg.OffsetFetchRequestTopic{asked}})
	if err == nil {
		err = kerr.ErrorForCode(resp.ErrorCode)
	}
	if err != nil {
		m.hangUp()
		return err
	}
	for _, p := range resp.Topics[0].Partitions {
		m.ledger.sawOffset(offsetRead{generation: m.generation, node: m.coordinator.id, partition: byte(p.Partition), offset: p.Offset})
	}
	return nil
}
