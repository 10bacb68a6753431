package records

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

const firstFetchWithSessions = 7

// The session epochs that open a session, and that ask for none or end one.
const (
	openingEpoch = 0
	closingEpoch = -1
)

var sessionCases = check.InArea("fetch",
	check.Case{
		Name: "a fetch that asks for no session gets none, and every partition is answered",
		Why:  "A client without sessions, such as librdkafka, expects a full reply each time.",
		Run: func(c *check.C) {
			first, second := neighbours(c)
			first.Append(kit.Values("a"))
			for range 2 {
				reply := fetchInSession(first, fetchBoth(first, second), 0, closingEpoch)
				check.Equal(c, "the session id", reply.SessionID, 0)
				wantFetched(c, fetchedFor(c, reply, first), "a")
				wantFetched(c, fetchedFor(c, reply, second))
			}
		},
	},
	check.Case{
		Name: "a consumer that asks for a session reads on, whether or not it is given one",
		Why:  "The Java consumer always asks, and a broker may decline by answering with session 0.",
		Run: func(c *check.C) {
			p := kit.Filled(c, "a")
			reply := fetchInSession(p, p.FetchRequest(0), 0, openingEpoch)
			wantFetched(c, kit.Fetched(c, reply), "a")
			p.Append(kit.Values("b"))
			epoch := int32(1)
			if reply.SessionID == 0 {
				epoch = openingEpoch
			}
			wantFetched(c, kit.Fetched(c, fetchInSession(p, p.FetchRequest(1), reply.SessionID, epoch)), "b")
		},
	},
	check.Case{
		Name: "an unknown fetch session is not found",
		Why:  "After a broker restarts, this error makes the consumer send its whole list of partitions again.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c)
			// Kafka answers the few ids just below 2³¹, which it never gives out, with an internal error.
			const neverOpened = 123_456_789
			c.Code(fetchInSession(p, p.FetchRequest(0), neverOpened, 1).ErrorCode, kerr.FetchSessionIDNotFound)
		},
	},
	check.Case{
		Name: "a session remembers its partitions, and answers only for those with news",
		Why:  "A consumer in a session names a partition again only when its position has moved.",
		Run: func(c *check.C) {
			first, second := neighbours(c)
			s := openSession(c, first, fetchBoth(first, second))
			second.Append(kit.Values("x"))
			reply := s.next(unchanged(first))
			wantFetched(c, kit.Fetched(c, reply), "x")
			check.Equal(c, "the session id", reply.SessionID, s.id)
		},
	},
	check.Case{
		Name: "partitions can join and leave a session",
		Why:  "A consumer edits its session when it pauses a partition or is assigned another.",
		Run: func(c *check.C) {
			leaving, joining := neighbours(c)
			s := openSession(c, leaving, leaving.FetchRequest(0))
			leaving.Append(kit.Values("a"))
			joining.Append(kit.Values("x"))
			request := joining.FetchRequest(0)
			request.ForgottenTopics = []kmsg.FetchRequestForgottenTopic{{Topic: leaving.Topic.Name, TopicID: leaving.Topic.ID, Partitions: []int32{leaving.Index}}}
			wantFetched(c, kit.Fetched(c, s.next(request)), "x")
		},
	},
	check.Case{
		Name: "a session epoch that repeats or skips is refused",
		Why:  "After a lost reply the two sides disagree on the session, and the consumer must start another.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c)
			s := openSession(c, p, p.FetchRequest(0))
			c.OK(s.next(unchanged(p)).ErrorCode)
			for _, epoch := range []int32{s.epoch, s.epoch + 2} {
				c.Code(fetchInSession(p, unchanged(p), s.id, epoch).ErrorCode, kerr.InvalidFetchSessionEpoch)
			}
		},
	},
	check.Case{
		Name: "a session that was closed is not found",
		Why:  "A consumer closes its session as it exits, so that the broker has room for another's.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c)
			s := openSession(c, p, p.FetchRequest(0))
			c.OK(fetchInSession(p, unchanged(p), s.id, closingEpoch).ErrorCode)
			c.Code(s.next(unchanged(p)).ErrorCode, kerr.FetchSessionIDNotFound)
		},
	},
)

// session is a fetch session with the leader of a partition.
type session struct {
	with      *kit.Partition
	id, epoch int32
}

// openSession ends the case as unsupported if the broker declines, as it is free to.
func openSession(c *check.C, with *kit.Partition, request *kmsg.FetchRequest) *session {
	reply := fetchInSession(with, request, 0, openingEpoch)
	c.OK(fetchedFor(c, reply, with).ErrorCode)
	if reply.SessionID == 0 {
		c.Unsupported("the broker declined to open a fetch session")
	}
	return &session{with: with, id: reply.SessionID}
}

func (s *session) next(request *kmsg.FetchRequest) *kmsg.FetchResponse {
	s.epoch++
	return fetchInSession(s.with, request, s.id, s.epoch)
}

func fetchInSession(p *kit.Partition, request *kmsg.FetchRequest, id, epoch int32) *kmsg.FetchResponse {
	request.SessionID, request.SessionEpoch = id, epoch
	return check.Do(p.Conn(), request, check.From(firstFetchWithSessions))
}

// unchanged is a fetch that leaves its session's partitions as they are.
func unchanged(p *kit.Partition) *kmsg.FetchRequest {
	request := p.FetchRequest(0)
	request.Topics = nil
	return request
}
