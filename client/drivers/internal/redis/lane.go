package redis

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/retry"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

const (
	maxPipeline = 1024
	// waitStep is one WAIT, which is repeated for as long as patience lasts.
	waitStep = time.Second
)

var errClosed = errors.New("it was closed")

type send struct {
	token   uint32
	at      history.Position
	message client.Message
}

func (s *send) size() int { return len(s.message.Key) + len(s.message.Value) }

// lane carries a producer's messages to one shard, a pipeline at a time, which keeps their order.
type lane struct {
	driver *driver
	done   client.Completion
	line   *line
	// woken holds a signal once the queue has its first message, or a pipeline's worth.
	woken chan struct{}

	mu     sync.Mutex
	queue  []send
	bytes  int
	since  time.Time
	closed bool

	commands []goredis.Cmder
	scratch  []byte
}

func (l *lane) add(s send) {
	l.mu.Lock()
	if l.closed {
		l.mu.Unlock()
		l.done(s.token, s.at, history.Rejected, errClosed)
		return
	}
	first, wasFull := len(l.queue) == 0, l.full()
	if l.queue, l.bytes = append(l.queue, s), l.bytes+s.size(); first {
		l.since = time.Now()
	}
	wake := first || l.full() && !wasFull
	if l.mu.Unlock(); wake {
		select {
		case l.woken <- struct{}{}:
		default:
		}
	}
}

func (l *lane) full() bool { return len(l.queue) >= maxPipeline || l.bytes >= l.driver.BatchBytes }

func (l *lane) run(ctx context.Context) {
	defer l.line.close()
	var taken []send
	for open := true; open; {
		open = l.await(ctx)
		l.mu.Lock()
		taken, l.queue, l.bytes, l.closed = l.queue, taken[:0], 0, !open
		l.mu.Unlock()
		for rest := taken; len(rest) > 0; {
			n := 0
			for bytes := 0; n < min(len(rest), maxPipeline) && bytes < l.driver.BatchBytes; n++ {
				bytes += rest[n].size()
			}
			l.deliver(ctx, rest[:n])
			rest = rest[n:]
		}
		clear(taken)
	}
}

// await returns when the queue is full or has lingered, or false when the context has ended.
func (l *lane) await(ctx context.Context) bool {
	for ctx.Err() == nil {
		l.mu.Lock()
		waiting, full, left := len(l.queue) > 0, l.full(), l.driver.Linger-time.Since(l.since)
		l.mu.Unlock()
		var lingered <-chan time.Time
		if waiting && (full || left <= 0) {
			return true
		} else if waiting {
			lingered = time.After(left)
		}
		select {
		case <-l.woken:
		case <-lingered:
		case <-ctx.Done():
		}
	}
	return false
}

// deliver completes every send. It repeats only those that were provably not applied.
func (l *lane) deliver(ctx context.Context, sends []send) {
	deadline := time.Now().Add(patience)
	for {
		var refusal error
		if sends, refusal = l.attempt(ctx, sends, deadline); len(sends) == 0 {
			return
		}
		outcome := history.Rejected
		if !retry.Pause(ctx, retryPause) {
			outcome, refusal = history.Unknown, errClosed
		} else if time.Now().Before(deadline) {
			continue
		}
		for i := range sends {
			l.done(sends[i].token, sends[i].at, outcome, refusal)
		}
		return
	}
}

// attempt returns the sends that are worth another: the run of passing refusals
// at the end. To repeat an earlier one would put it behind a later message.
func (l *lane) attempt(ctx context.Context, sends []send, deadline time.Time) (again []send, refusal error) {
	d := l.driver
	l.commands, l.scratch = l.commands[:0], l.scratch[:0]
	var unreplicated error
	fresh := l.line.link == nil
	err := l.line.do(ctx, func(link *link) (err error) {
		// A proxy in front of a dead server takes connections too, and would make every send Unknown.
		if fresh {
			if err := link.Ping(ctx).Err(); err != nil {
				return err
			}
		}
		for i := range sends {
			var command *goredis.Cmd
			command, l.scratch = d.command(ctx, sends[i].at, &sends[i].message, l.scratch)
			l.commands = append(l.commands, command)
		}
		unreplicated, err = d.write(ctx, link, l.commands, deadline)
		return err
	})
	if len(l.commands) == 0 {
		return sends, err
	}
	defer clear(l.commands)
	n := len(sends)
	for ; n > 0 && isPassing(l.commands[n-1].Err()); n-- {
		refusal = l.commands[n-1].Err()
	}
	for i := range sends[:n] {
		s, err := &sends[i], l.commands[i].Err()
		outcome := outcomeOf(err, d.scripted())
		if outcome == history.OK && unreplicated != nil {
			outcome, err = history.Unknown, unreplicated
		}
		if outcome == history.OK && d.Pattern == client.PatternLog {
			text, _ := l.commands[i].(*goredis.Cmd).Val().(string)
			if given, err := parseID(text); err == nil {
				s.at.Offset = given.offset()
			}
		}
		l.done(s.token, s.at, outcome, err)
	}
	return sends[n:], refusal
}

// write runs the commands, which keep their own errors, and waits for the replicas.
// If too few answer, the writes stand on the primary all the same.
func (d *driver) write(ctx context.Context, l *link, commands []goredis.Cmder, deadline time.Time) (unreplicated, err error) {
	if d.wait == 0 {
		return nil, l.send(ctx, commands...)
	}
	newWait := func() *goredis.IntCmd { return goredis.NewIntCmd(ctx, "wait", d.wait, waitStep.Milliseconds()) }
	wait := newWait()
	err = l.send(ctx, append(commands, wait)...)
	for err == nil && wait.Val() < int64(d.wait) && time.Now().Before(deadline) {
		wait = newWait()
		err = l.Process(ctx, wait)
	}
	switch {
	case wait.Err() != nil:
		unreplicated = fmt.Errorf("written, but the replicas were not heard from: %w", wait.Err())
	case wait.Val() < int64(d.wait):
		unreplicated = fmt.Errorf("written, but only %d of the %d replicas waited for have it", wait.Val(), d.wait)
	}
	return unreplicated, err
}
