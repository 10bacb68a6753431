package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/unsupported"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

var errMemberEnded = errors.New("the member is closed")

// member reads what its session is assigned with a consumer of fixed partitions.
// Apart, the two leave no race between a seek, a commit and a rebalance.
type member struct {
	driver      *driver
	group       client.Group
	session     *session
	reader      *consumer
	coordinator *coordinator
	// committing counts the commit in the background, which has committer to itself.
	committing sync.WaitGroup
	committer  *coordinator

	ownership ownership
	// unplaced is what is owned, and is not read until its committed offset is known.
	unplaced partitionSet
	// held is the callback that has been taken from the session and not yet released.
	held *client.Change
	// revoking is what may still be committed, while OnChange hears that it is revoked.
	revoking partitionSet
	ended    bool
}

func (d *driver) Join(_ context.Context, g client.Group) (client.Member, error) {
	m, err := d.join(g, 0)
	if err != nil {
		return nil, err
	}
	return m, nil
}

// join with retries gives the member, along with each partition, the same one of
// the topic that many places on. Left to the assignor, one member could get
// nothing but idle retry partitions.
func (d *driver) join(g client.Group, retries int32) (*member, error) {
	if err := d.abilities.groups(); err != nil {
		return nil, err
	}
	if g.Name == "" {
		return nil, errors.New("a group needs a name")
	}
	g.SessionTimeout, g.RebalanceTimeout = cmp.Or(g.SessionTimeout, 10*time.Second), cmp.Or(g.RebalanceTimeout, time.Minute)
	g.Assignor = cmp.Or(g.Assignor, client.AssignCooperativeSticky)
	var topics []string
	for _, i := range g.Destinations {
		if err := d.checkPositions([]history.Position{{Topic: i}}); err != nil {
			return nil, err
		}
		topics = append(topics, d.spec.Destinations[i])
	}
	if topics == nil {
		topics = d.spec.Destinations[:d.visible]
	}
	reader, err := d.newConsumer(client.Subscription{Isolation: g.Isolation, Markers: g.Markers})
	if err != nil {
		return nil, err
	}
	session, err := d.newSession(g, topics, retries)
	if err != nil {
		reader.Close()
		return nil, err
	}
	return &member{
		driver: d, group: g, session: session, reader: reader, coordinator: groupCoordinator(reader.conn, g.Name),
		committer: groupCoordinator(reader.conn, g.Name), ownership: newOwnership(g.Name), unplaced: partitionSet{},
	}, nil
}

func (m *member) Receive(ctx context.Context, into []client.Delivery) (int, error) {
	for !m.ended {
		switch {
		case m.held != nil:
			m.handle(*m.held)
		case len(m.session.callbacks) > 0:
			m.handle(<-m.session.callbacks)
		case m.reader.taken < len(m.reader.pending):
			return m.reader.handOut(into), nil
		case ctx.Err() != nil:
			return 0, ctx.Err()
		default:
			if err := m.fetch(ctx); err != nil {
				return 0, err
			}
		}
	}
	return 0, errMemberEnded
}

// fetch returns early when the session has news.
func (m *member) fetch(ctx context.Context) error {
	if err := m.reader.err; err != nil {
		m.reader.err = nil
		return err
	}
	ctx, wake := context.WithCancel(ctx)
	defer wake()
	if err := m.session.watch(wake); errors.Is(err, kerr.InvalidSessionTimeout) {
		return unsupported.Errorf("the broker refuses a session timeout of %v: see its group.min.session.timeout.ms and group.max.session.timeout.ms", m.group.SessionTimeout)
	} else if err != nil {
		return fmt.Errorf("taking part in group %s: %w", m.group.Name, err)
	}
	if len(m.unplaced) > 0 {
		// A coordinator that is moving or loading is waited for, as a leader is.
		if err := m.place(ctx); isFinal(err) {
			return fmt.Errorf("reading the offsets of group %s: %w", m.group.Name, err)
		}
	}
	if len(m.unplaced) > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, retryPause)
		defer cancel()
	}
	m.reader.poll(ctx)
	return nil
}

func (m *member) place(ctx context.Context) error {
	committed, err := m.driver.fetchOffsets(ctx, m.coordinator, m.unplaced.sorted())
	starts := make([]history.Position, len(committed))
	for i, c := range committed {
		starts[i] = c.Next
	}
	m.start(starts)
	return err
}

func (m *member) start(at []history.Position) {
	m.unplaced.remove(at)
	m.reader.conn.AddConsumePartitions(m.reader.startAt(at))
}

func (m *member) handle(callback client.Change) {
	m.held = &callback
	m.committing.Wait()
	if m.ownership.ends(callback) {
		m.tell(m.ownership.lose())
	}
	m.tell(m.ownership.apply(callback))
	m.committing.Wait()
	m.held = nil
	m.session.release(callback)
}

func (m *member) tell(c client.Change, worthTelling bool) {
	if !worthTelling || m.ended {
		return
	}
	if c.Kind == client.Assigned {
		m.unplaced.add(c.Partitions)
	} else {
		m.unplaced.remove(c.Partitions)
		m.reader.stop(c.Partitions)
	}
	if c.Kind == client.Revoked {
		m.revoking = setOf(c.Partitions)
	}
	if m.group.OnChange != nil {
		m.group.OnChange(c)
	}
	m.revoking = nil
}

func (m *member) Membership() client.Membership { return m.ownership.Membership }

func (m *member) Seek(to []history.Position) {
	to = slices.DeleteFunc(slices.Clone(to), func(p history.Position) bool { return !m.ownership.owned.has(p) })
	m.reader.stop(to)
	m.start(to)
}

func (m *member) Rewind() {
	owned := m.ownership.owned.sorted()
	m.reader.stop(owned)
	m.unplaced.add(owned)
}

func (m *member) Close() {
	if m.ended {
		return
	}
	defer m.Abandon()
	m.committing.Wait()
	left := m.session.leave()
	if m.held != nil {
		m.handle(*m.held)
	}
	for {
		select {
		case callback := <-m.session.callbacks:
			m.handle(callback)
		case <-left:
			m.tell(m.ownership.lose())
			return
		}
	}
}

func (m *member) Abandon() {
	if !m.ended {
		m.ended = true
		m.session.close()
		m.reader.Close()
		m.committing.Wait()
	}
}
