package loadgen

import (
	"context"
	"sync"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// memoryLog is a broker in memory that acknowledges at once, unless it is held.
type memoryLog struct {
	partitions int
	// claimEnd, if set, changes the ends that Ends reports.
	claimEnd func(int64) int64
	// observe, if set, answers for Observe.
	observe func(context.Context) (client.Observations, error)

	mu      sync.Mutex
	logs    [][]client.Delivery
	starts  []int64
	grew    chan struct{}
	turn    int
	held    bool
	waiting []func()
	// down holds back the writes to some partitions, and blind all deliveries.
	down    map[int32][]func()
	blind   bool
	settled int
}

func newMemoryLog(w Workload) *memoryLog {
	n := w.Topics * w.Partitions
	return &memoryLog{partitions: w.Partitions, logs: make([][]client.Delivery, n), starts: make([]int64, n), grew: make(chan struct{})}
}

func (m *memoryLog) index(p history.Position) int {
	return int(p.Topic)*m.partitions + int(p.Partition)
}

func (m *memoryLog) hold(held bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.held = held; !held {
		for _, apply := range m.waiting {
			apply()
		}
		m.waiting = nil
	}
}

// stop holds back the writes to one partition.
func (m *memoryLog) stop(partition int32) (resume func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.down = map[int32][]func(){partition: nil}
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		for _, apply := range m.down[partition] {
			apply()
		}
		m.down = nil
	}
}

func (m *memoryLog) hide(hidden bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.blind = hidden
	close(m.grew)
	m.grew = make(chan struct{})
}

func (*memoryLog) Provision(context.Context, client.Spec) (client.Deployment, error) {
	return client.Deployment{}, nil
}

func (m *memoryLog) Observe(ctx context.Context) (client.Observations, error) {
	if m.observe != nil {
		return m.observe(ctx)
	}
	return client.Observations{}, nil
}
func (*memoryLog) Teardown(context.Context) error { return nil }
func (*memoryLog) Close()                         {}

func (m *memoryLog) Ends(context.Context) ([]history.Position, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var ends []history.Position
	for i, log := range m.logs {
		end := int64(len(log))
		if m.claimEnd != nil {
			end = m.claimEnd(end)
		}
		ends = append(ends, history.Position{Topic: int32(i / m.partitions), Partition: int32(i % m.partitions), Offset: end})
	}
	return ends, nil
}

func (m *memoryLog) Trim(_ context.Context, before []history.Position) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, p := range before {
		m.starts[m.index(p)] = p.Offset
	}
	return nil
}

type memoryProducer struct {
	*memoryLog
	done client.Completion
}

func (m *memoryLog) Producer(_ context.Context, done client.Completion) (client.Producer, error) {
	return memoryProducer{m, done}, nil
}

func (p memoryProducer) Send(token uint32, message client.Message) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.turn++
	at := history.Position{Topic: message.Destination, Partition: int32(p.turn % p.partitions)}
	if message.Key != nil {
		at.Partition = int32(int(keyNumber(message.Key)) % p.partitions)
	}
	apply := func() {
		log := &p.logs[p.index(at)]
		at.Offset = int64(len(*log))
		*log = append(*log, client.Delivery{Key: append([]byte(nil), message.Key...), Value: append([]byte(nil), message.Value...), At: at})
		close(p.grew)
		p.grew = make(chan struct{})
		p.done(token, at, history.OK, nil)
	}
	if waiting, down := p.down[at.Partition]; down {
		p.down[at.Partition] = append(waiting, apply)
	} else if p.held {
		p.waiting = append(p.waiting, apply)
	} else {
		apply()
	}
}

type memoryConsumer struct {
	*memoryLog
	next []history.Position
}

func (m *memoryLog) Consumer(_ context.Context, sub client.Subscription) (client.Consumer, error) {
	return &memoryConsumer{m, append([]history.Position(nil), sub.From...)}, nil
}

func (c *memoryConsumer) Receive(ctx context.Context, into []client.Delivery) (n int, err error) {
	for {
		c.mu.Lock()
		for i := 0; i < len(c.next) && !c.blind; i++ {
			p := &c.next[i]
			p.Offset = max(p.Offset, c.starts[c.index(*p)])
			copied := copy(into[n:], c.logs[c.index(*p)][p.Offset:])
			p.Offset += int64(copied)
			n += copied
		}
		grew := c.grew
		c.mu.Unlock()
		if n > 0 {
			return n, nil
		}
		select {
		case <-grew:
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

func (c *memoryConsumer) Ack(_ context.Context, receipts []uint64) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.settled += len(receipts)
	return nil
}

func (*memoryConsumer) Nack(context.Context, []uint64) error { return nil }

func (*memoryConsumer) Abandon() {}
