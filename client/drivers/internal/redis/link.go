package redis

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/secure"
	"github.com/brokerlab/brokerlab/internal/retry"
)

const (
	dialTimeout = 5 * time.Second
	// patience bounds a round trip, and all the attempts at one request.
	patience = 30 * time.Second
	// retryPause comes between attempts.
	retryPause  = 25 * time.Millisecond
	bufferBytes = 128 << 10
)

// errNotSent marks a failure that came before any byte of the request was written.
var errNotSent = errors.New("no connection")

// link is a client of the library that has one connection, for life, and retries
// nothing. The library's own clients would send a pipeline again after losing its
// replies, and could send a WAIT on another connection than its writes, where it means nothing.
type link struct {
	*goredis.Client
	socket net.Conn
	// subscription, if set, has taken the connection over.
	subscription atomic.Pointer[goredis.PubSub]
}

// login is what it takes to be let in.
type login struct {
	client.Access
	database int
}

func (l login) dial(ctx context.Context, address string) (*link, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	socket, err := secure.Dial(ctx, l.TLS, address)
	if err != nil {
		return nil, err
	}
	var used atomic.Bool
	return &link{socket: socket, Client: goredis.NewClient(&goredis.Options{
		Addr: address, Username: l.User, Password: l.Password, DB: l.database,
		Dialer: func(context.Context, string, string) (net.Conn, error) {
			if used.Swap(true) {
				return spent{socket}, nil
			}
			return socket, nil
		},
		Protocol: 2, MaxRetries: -1, PoolSize: 1, PipelinePoolSize: -1, ConnMaxIdleTime: -1,
		ReadTimeout: patience, WriteTimeout: patience, ReadBufferSize: bufferBytes, WriteBufferSize: bufferBytes,
		DisableIdentity: true, MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	})}, nil
}

// spent is what the library gets when it dials again, having found the connection
// dead. An error from the dialer would do, but the library logs those.
type spent struct{ net.Conn }

func (spent) Write([]byte) (int, error)        { return 0, errNotSent }
func (spent) Read([]byte) (int, error)         { return 0, errNotSent }
func (spent) SetDeadline(time.Time) error      { return nil }
func (spent) SetReadDeadline(time.Time) error  { return nil }
func (spent) SetWriteDeadline(time.Time) error { return nil }

// cut interrupts whatever the link is doing. Any goroutine may call it.
func (l *link) cut() {
	if s := l.subscription.Load(); s != nil {
		// The library logs a subscription's connection that ends without its knowledge.
		// But its Close waits for a handshake that is under way.
		defer time.AfterFunc(time.Second, func() { _ = l.socket.Close() }).Stop()
		_ = s.Close()
	}
	_ = l.socket.Close()
}

func (l *link) close() {
	_ = l.Close()
	l.cut()
}

// within cuts the link if the context ends during talk, since the library waits on regardless.
func (l *link) within(ctx context.Context, talk func(*link) error) error {
	defer context.AfterFunc(ctx, l.cut)()
	return talk(l)
}

// line keeps a link to whichever server is a shard's primary, for one goroutine at a time.
type line struct {
	topology *topology
	shard    int
	link     *link
	unwatch  func() bool
}

// do connects if need be. After an error the next call has a new link.
func (l *line) do(ctx context.Context, talk func(*link) error) error {
	if err := l.connect(ctx); err != nil {
		l.topology.hurry()
		return fmt.Errorf("%w: %w", errNotSent, err)
	}
	err := l.link.within(ctx, talk)
	if err != nil || ctx.Err() != nil {
		l.close()
		if ctx.Err() == nil {
			l.topology.hurry()
		}
	}
	return err
}

func (l *line) connect(ctx context.Context) error {
	if l.link != nil || ctx.Err() != nil {
		return ctx.Err()
	}
	reign := l.topology.primary(l.shard)
	link, err := l.topology.login.dial(ctx, reign.address)
	if err != nil {
		return err
	}
	// A primary that was paused or cut off never hangs up by itself.
	l.link, l.unwatch = link, context.AfterFunc(reign.lasting, link.cut)
	return nil
}

func (l *line) close() {
	if l.link != nil {
		l.unwatch()
		l.link.close()
		l.link = nil
	}
}

// insist is do for a request that may safely be repeated, through a failover if need be.
func (l *line) insist(ctx context.Context, talk func(*link) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		err := l.do(ctx, talk)
		if err == nil || isReply(err) && !isPassing(err) || errors.Is(err, errors.ErrUnsupported) || errors.Is(err, errGarbled) {
			return err
		}
		if !retry.Pause(ctx, retryPause) {
			return fmt.Errorf("%w: %w", ctx.Err(), err)
		}
	}
}

// send runs commands as one pipeline, and returns the first error.
func (l *link) send(ctx context.Context, commands ...goredis.Cmder) error {
	pipe := l.Pipeline()
	if err := pipe.BatchProcess(ctx, commands...); err != nil {
		return err
	}
	_, err := pipe.Exec(ctx)
	return err
}
