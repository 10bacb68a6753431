package nats

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// pullLife is short, since a pull that dies with its server is noticed only by its silence.
	pullLife = time.Second
	// pullGrace is how long after its end a pull's notice may take to come.
	pullGrace = time.Second
)

// puller asks one JetStream consumer for messages, and knows how many may yet come.
// The library's own loop refills as messages are handed over, not as they are settled.
type puller struct {
	conn           *nats.Conn
	subscription   *nats.Subscription
	subject, inbox string
	serial         uint64
	pulls          []pull
	// rest is until when it does not ask, after a refusal.
	rest time.Time
}

type pull struct {
	inbox     string
	remaining int
	expires   time.Time
}

func newPuller(conn *nats.Conn, stream, consumer string, arrive nats.MsgHandler) (p *puller, err error) {
	p = &puller{conn: conn, subject: "$JS.API.CONSUMER.MSG.NEXT." + stream + "." + consumer, inbox: conn.NewInbox() + "."}
	if p.subscription, err = conn.Subscribe(p.inbox+"*", arrive); err != nil {
		return nil, err
	}
	// What is asked for is the bound.
	return p, p.subscription.SetPendingLimits(-1, -1)
}

// topUp asks for what fits into room, in portions worth a request. It reports whether a pull went unanswered.
func (p *puller) topUp(room, portion int, now time.Time) (lapsed bool) {
	before := len(p.pulls)
	p.pulls = slices.DeleteFunc(p.pulls, func(old pull) bool { return now.After(old.expires) })
	lapsed = len(p.pulls) < before
	for _, open := range p.pulls {
		room -= open.remaining
	}
	if room <= 0 || room < portion && len(p.pulls) > 0 || now.Before(p.rest) {
		return lapsed
	}
	p.serial++
	next := pull{p.inbox + strconv.FormatUint(p.serial, 36), room, now.Add(pullLife + pullGrace)}
	if p.conn.PublishRequest(p.subject, next.inbox, fmt.Appendf(nil, `{"batch":%d,"expires":%d}`, room, pullLife)) == nil {
		p.pulls = append(p.pulls, next)
	}
	return lapsed
}

// receipt is what the subject for a message's acknowledgement says about it.
type receipt struct{ deliveries, streamSequence, consumerSequence uint64 }

// note accounts for what has arrived. It is a message, or else a notice with a status.
func (p *puller) note(m *nats.Msg, now time.Time) (_ receipt, status string) {
	if m.Reply == "" {
		p.pulls = slices.DeleteFunc(p.pulls, func(ended pull) bool { return ended.inbox == m.Subject })
		if status = m.Header.Get(statusHeader); status != statusExpired {
			p.rest = now.Add(retryPause)
		}
		return receipt{}, cmp.Or(status, "none")
	}
	// A message does not name its pull. Only the sum matters.
	if len(p.pulls) > 0 {
		if p.pulls[0].remaining--; p.pulls[0].remaining == 0 {
			p.pulls = slices.Delete(p.pulls, 0, 1)
		}
	}
	return receiptOf(m.Reply), ""
}

const statusExpired = "408"

// receiptOf reads $JS.ACK.[domain.account.]stream.consumer.deliveries.sequence.sequence.time.pending.
func receiptOf(subject string) receipt {
	const shortForm = 9
	skip := 4
	if strings.Count(subject, ".") >= shortForm {
		skip = 6
	}
	var numbers [3]uint64
	for i := range skip + len(numbers) {
		var token string
		if token, subject, _ = strings.Cut(subject, "."); i >= skip {
			numbers[i-skip], _ = strconv.ParseUint(token, 10, 64)
		}
	}
	return receipt{numbers[0], numbers[1], numbers[2]}
}

type arrival struct {
	source  int
	message *nats.Msg
}
