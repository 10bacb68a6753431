package api

import (
	"context"
	"crypto/rand"
	"errors"
	"net"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
	"github.com/brokerlab/brokerlab/broker/internal/group"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
	"github.com/brokerlab/brokerlab/broker/internal/server"
	"github.com/brokerlab/brokerlab/broker/internal/settings"
	"github.com/brokerlab/brokerlab/broker/internal/wire"
)

func (s *session) joinGroup(req wire.Request, out *wire.Response) (server.Deferred, error) {
	clientID := string(req.ClientID)
	// Kafka's tools show a host as Java prints it.
	host, _, _ := net.SplitHostPort(req.Remote.String())
	return deferred(func(s *session, ctx context.Context, asked *kmsg.JoinGroupRequest) *kmsg.JoinGroupResponse {
		join := joinOf(asked)
		join.ClientID, join.ClientHost = clientID, "/"+host
		joined, err := coordinator.Ask(ctx, s.Groups, join.Group, func(m *group.Machine, step *coordinator.Step, reply func(group.Joined)) {
			m.Join(step, join, reply)
		})
		if err != nil {
			joined = group.Joined{Err: err, MemberID: join.MemberID}
		}
		return joinResponse(asked.Version, joined)
	})(s, req, out)
}

func joinOf(req *kmsg.JoinGroupRequest) group.Join {
	if req.Version == 0 {
		req.RebalanceTimeoutMillis = req.SessionTimeoutMillis
	}
	join := group.Join{
		Group: req.Group, MemberID: req.MemberID, InstanceID: req.InstanceID, Nonce: rand.Text(), ProtocolType: req.ProtocolType,
		SessionTimeout: settings.Millis(int64(req.SessionTimeoutMillis)), RebalanceTimeout: settings.Millis(int64(req.RebalanceTimeoutMillis)),
		Handshake: req.Version >= 4, CanSkipAssignment: req.Version >= 9,
	}
	for _, protocol := range req.Protocols {
		join.Protocols = append(join.Protocols, group.Protocol{Name: protocol.Name, Metadata: protocol.Metadata})
	}
	return join
}

func joinResponse(version int16, joined group.Joined) *kmsg.JoinGroupResponse {
	if joined.Err != nil {
		refused := &kmsg.JoinGroupResponse{ErrorCode: refusal.Code(joined.Err), Generation: group.NoGeneration, MemberID: joined.MemberID}
		if version < 7 {
			refused.Protocol = new("") // it cannot be null yet
		}
		return refused
	}
	resp := &kmsg.JoinGroupResponse{
		Generation: joined.Generation, ProtocolType: &joined.ProtocolType, Protocol: &joined.Protocol,
		LeaderID: joined.LeaderID, SkipAssignment: joined.SkipAssignment, MemberID: joined.MemberID,
	}
	for _, member := range joined.Members {
		resp.Members = append(resp.Members, kmsg.JoinGroupResponseMember{MemberID: member.ID, InstanceID: member.InstanceID, ProtocolMetadata: member.Metadata})
	}
	return resp
}

// withoutLoading is for requests whose clients take COORDINATOR_LOAD_IN_PROGRESS as fatal.
func withoutLoading(err error) error {
	if errors.Is(err, kerr.CoordinatorLoadInProgress) {
		return kerr.CoordinatorNotAvailable
	}
	return err
}
