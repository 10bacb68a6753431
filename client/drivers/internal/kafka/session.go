package kafka

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/unsupported"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// leaveTimeout bounds a clean exit. Failing that, the session times out.
const leaveTimeout = 5 * time.Second

var balancers = map[client.Assignor]func() kgo.GroupBalancer{
	client.AssignRange:             kgo.RangeBalancer,
	client.AssignRoundRobin:        kgo.RoundRobinBalancer,
	client.AssignSticky:            kgo.StickyBalancer,
	client.AssignCooperativeSticky: kgo.CooperativeStickyBalancer,
}

// session is a client that takes part in a group, and fetches nothing. The
// library's callbacks wait for the member's goroutine, so no partition moves
// while a batch is being processed.
type session struct {
	conn *kgo.Client
	end  context.CancelFunc
	// callbacks holds the one callback that may be waiting, and handled lets it return.
	callbacks chan client.Change
	handled   chan struct{}

	mu      sync.Mutex
	trouble error
	wake    context.CancelFunc
}

var _ kgo.HookGroupManageError = (*session)(nil)

func (d *driver) newSession(g client.Group, topics []string, retries int32) (*session, error) {
	balancer, known := balancers[g.Assignor]
	if !known {
		return nil, unsupported.Errorf("the Kafka driver has no %q assignor", g.Assignor)
	}
	life, end := context.WithCancel(context.Background())
	s := &session{end: end, callbacks: make(chan client.Change, 1), handled: make(chan struct{}, 1), wake: func() {}}
	callback := func(kind client.ChangeKind) func(context.Context, *kgo.Client, map[string][]int32) {
		return func(_ context.Context, conn *kgo.Client, partitions map[string][]int32) {
			c := client.Change{Kind: kind, Membership: client.Membership{Group: g.Name}}
			c.Member, c.Generation = conn.GroupMetadata()
			for topic, numbers := range partitions {
				for _, number := range numbers {
					c.Partitions = append(c.Partitions, history.Position{Topic: d.topics[topic], Partition: number})
					if retries > 0 {
						c.Partitions = append(c.Partitions, history.Position{Topic: d.topics[topic] + retries, Partition: number})
					}
				}
			}
			s.handOver(life, c)
		}
	}
	var err error
	s.conn, err = d.connect(
		kgo.WithContext(life),
		kgo.ConsumerGroup(g.Name),
		kgo.ConsumeTopics(topics...),
		kgo.Balancers(balancer()),
		kgo.SessionTimeout(g.SessionTimeout),
		kgo.RebalanceTimeout(g.RebalanceTimeout),
		kgo.HeartbeatInterval(min(g.SessionTimeout/10, time.Second)),
		kgo.DisableAutoCommit(),
		kgo.AlwaysRetryEOF(),
		kgo.OnPartitionsAssigned(callback(client.Assigned)),
		kgo.OnPartitionsRevoked(callback(client.Revoked)),
		kgo.OnPartitionsLost(callback(client.Lost)),
		kgo.AdjustFetchOffsetsFn(func(context.Context, map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
			return map[string]map[int32]kgo.Offset{}, nil
		}),
		kgo.WithHooks(s),
	)
	if err != nil {
		end()
		return nil, fmt.Errorf("joining group %s: %w", g.Name, err)
	}
	return s, nil
}

func (s *session) handOver(life context.Context, c client.Change) {
	select {
	case s.callbacks <- c:
	case <-life.Done():
		return
	}
	s.mu.Lock()
	s.wake()
	s.mu.Unlock()
	select {
	case <-s.handled:
	case <-life.Done():
	}
}

func (s *session) OnGroupManageError(err error) {
	// Being dropped from the group is no error: the member hears that its partitions are lost.
	if !isOutOfStep(err) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.trouble = err
		s.wake()
	}
}

// watch has wake called at the next callback or error, or returns an error that came before.
func (s *session) watch(wake context.CancelFunc) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	trouble := s.trouble
	s.wake, s.trouble = wake, nil
	if len(s.callbacks) > 0 {
		wake()
	}
	return trouble
}

func (s *session) release(c client.Change) {
	if c.Kind == client.Lost {
		// The library keeps each of the group's errors until it is polled.
		s.conn.PollFetches(nil) //nolint:staticcheck // A nil context is how it is told not to wait.
	}
	s.handled <- struct{}{}
}

// leave returns a channel that closes when the group has been left, or that was given up.
func (s *session) leave() <-chan struct{} {
	left := make(chan struct{})
	go func() {
		defer close(left)
		ctx, cancel := context.WithTimeout(context.Background(), leaveTimeout)
		defer cancel()
		_ = s.conn.LeaveGroupContext(ctx)
	}()
	return left
}

// close sends nothing, since the client's context ends first.
func (s *session) close() {
	s.end()
	s.conn.Close()
}
