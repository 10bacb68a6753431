package nats

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

const (
	// silence is how long a producer goes without any answer before it takes its sends for lost.
	silence      = 2 * time.Second
	statusHeader = "Status"
)

var errNoAnswer = errors.New("JetStream did not answer")

// producer publishes to JetStream without waiting. One goroutine owns the sends,
// so that none is completed while its bytes are being written again.
type producer struct {
	driver *driver
	conn   *nats.Conn
	done   client.Completion
	// inbox and a send's serial number make the subject of its answer.
	inbox, idPrefix string

	requests *mailbox[request]
	answers  *mailbox[*nats.Msg]
	stop     context.CancelFunc
	running  sync.WaitGroup

	serial uint64
	open   map[uint64]*send
	// heard is when a send was last acknowledged, and newest the latest write that was.
	heard, newest time.Time
}

type send struct {
	request
	encoded        *nats.Msg
	began, written time.Time
	// waiting says that the last attempt is unanswered, and doubtful counts the attempts that may be applied.
	waiting  bool
	doubtful int
}

func newProducer(ctx context.Context, d *driver, conn *nats.Conn, done client.Completion) (client.Producer, error) {
	p := &producer{
		driver: d, conn: conn, done: done, inbox: conn.NewInbox() + ".", idPrefix: rand.Text()[:10] + "-",
		requests: newMailbox[request](), answers: newMailbox[*nats.Msg](), open: map[uint64]*send{},
	}
	if _, err := conn.Subscribe(p.inbox+"*", p.answers.put); err != nil {
		return nil, err
	}
	// A new stream is known to other servers a moment late. This message names another, so it is refused.
	for _, subject := range d.spec.Destinations {
		if err := persist(ctx, func(ctx context.Context) error {
			_, err := conn.RequestMsgWithContext(ctx, &nats.Msg{Subject: subject, Header: nats.Header{jetstream.ExpectedStreamHeader: {subject + "-not"}}})
			return err
		}); err != nil {
			return nil, fmt.Errorf("reaching the stream %s: %w", subject, err)
		}
	}
	ctx, p.stop = context.WithCancel(context.Background())
	p.running.Go(func() { p.run(ctx) })
	return p, nil
}

func (p *producer) Send(token uint32, m client.Message) { p.requests.put(request{token, m}) }

func (p *producer) Close() {
	p.stop()
	p.conn.Close()
	p.running.Wait()
}

func (p *producer) run(ctx context.Context) {
	tick := time.NewTicker(retryPause)
	defer tick.Stop()
	var requests []request
	var answers []*nats.Msg
	for ctx.Err() == nil {
		due := false
		select {
		case <-p.requests.filled:
		case <-p.answers.filled:
		case <-tick.C:
			due = true
		case <-ctx.Done():
		}
		now := time.Now()
		answers = p.answers.take(answers)
		for _, m := range answers {
			p.hear(m, now)
		}
		if due {
			p.review(now)
		}
		requests = p.requests.take(requests)
		for _, r := range requests {
			p.begin(r, now)
		}
	}
	for serial := range p.open {
		p.end(serial, history.NoOffset, history.Unknown, errClosed)
	}
	for _, r := range p.requests.take(nil) {
		p.done(r.token, history.Position{Topic: r.message.Destination, Offset: history.NoOffset}, history.Unknown, errClosed)
	}
}

func (p *producer) begin(r request, now time.Time) {
	p.serial++
	s := &send{request: r, began: now}
	p.open[p.serial] = s
	var err error
	if s.encoded, err = p.driver.encode(r.message); err != nil {
		p.fail(p.serial, err)
		return
	}
	serial := strconv.FormatUint(p.serial, 36)
	s.encoded.Reply = p.inbox + serial
	if p.driver.spec.Idempotence && r.message.ID != 0 {
		addHeader(s.encoded, jetstream.MsgIDHeader, strconv.FormatUint(r.message.ID, 36))
	} else if p.driver.spec.Idempotence {
		addHeader(s.encoded, jetstream.MsgIDHeader, p.idPrefix+serial)
	}
	p.write(p.serial, now)
}

func (p *producer) write(serial uint64, now time.Time) {
	s := p.open[serial]
	switch err := p.conn.PublishMsg(s.encoded); {
	case errors.Is(err, nats.ErrReconnectBufExceeded):
	case neverSent(err):
		p.fail(serial, err)
	default:
		s.written, s.waiting = now, true
		s.doubtful++
	}
}

func (p *producer) hear(m *nats.Msg, now time.Time) {
	serial, _ := strconv.ParseUint(m.Subject[len(p.inbox):], 36, 64)
	s := p.open[serial]
	if s == nil {
		return
	}
	s.waiting = false
	if len(m.Data) == 0 && m.Header.Get(statusHeader) == "503" {
		// No leader was listening.
		s.doubtful--
		p.driver.suspect()
		return
	}
	var ack struct {
		Sequence int64               `json:"seq"`
		Error    *jetstream.APIError `json:"error"`
	}
	switch err := json.Unmarshal(m.Data, &ack); {
	case err != nil:
		p.fail(serial, fmt.Errorf("reading an acknowledgement: %w", err))
	case ack.Error == nil && ack.Sequence > 0:
		if p.heard = now; s.doubtful == 1 && s.written.After(p.newest) {
			p.newest = s.written
		}
		p.end(serial, ack.Sequence-1, history.OK, nil)
	case ack.Error != nil && isRefusal(ack.Error):
		s.doubtful--
		p.fail(serial, ack.Error)
	case !p.driver.spec.Idempotence:
		p.fail(serial, fmt.Errorf("JetStream answered %.200s", m.Data))
	}
}

// isRefusal knows the limits that a server checks before it stores anything.
func isRefusal(e *jetstream.APIError) bool {
	return e.ErrorCode == codeTooLarge || e.ErrorCode == codeStoreFailed && (e.Description == "maximum messages exceeded" || e.Description == "maximum bytes exceeded")
}

// review repeats, in their order, the sends that were turned away or are overdue. A
// stream that is only slow keeps answering in order, so it gets no repeats on top of its load.
func (p *producer) review(now time.Time) {
	stalled := now.Sub(p.heard) > silence
	overdue := func(s *send) bool {
		return !s.waiting || now.Sub(s.written) > silence && (stalled || s.written.Before(p.newest))
	}
	due := maps.Clone(p.open)
	maps.DeleteFunc(due, func(_ uint64, s *send) bool { return !overdue(s) })
	for _, serial := range slices.Sorted(maps.Keys(due)) {
		switch s := due[serial]; {
		case now.Sub(s.began) > patience:
			p.fail(serial, errNoAnswer)
		case s.doubtful == 0 || p.driver.spec.Idempotence:
			p.driver.resent.Store(true)
			p.write(serial, now)
		case now.Sub(s.written) > 5*silence:
			p.fail(serial, errNoAnswer)
		}
	}
}

func (p *producer) fail(serial uint64, err error) {
	outcome := history.Rejected
	if p.open[serial].doubtful > 0 {
		outcome = history.Unknown
	}
	p.end(serial, history.NoOffset, outcome, err)
}

func (p *producer) end(serial uint64, offset int64, outcome history.Outcome, err error) {
	s := p.open[serial]
	delete(p.open, serial)
	if p.driver.spec.Pattern != client.PatternLog {
		offset = history.NoOffset
	}
	p.done(s.token, history.Position{Topic: s.message.Destination, Offset: offset}, outcome, err)
}
