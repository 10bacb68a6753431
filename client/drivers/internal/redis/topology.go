package redis

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/retry"
)

const (
	// Each watcher asks at calmPoll, and at hurriedPoll for a while after any link has failed.
	calmPoll    = 250 * time.Millisecond
	hurriedPoll = 50 * time.Millisecond
	hurriedFor  = time.Second
	maxWatchers = 16
)

// topology follows which server is each shard's primary. Without Cluster there is one shard.
type topology struct {
	endpoint
	// tags are the hash tags that put a key on each shard, and slots where they fall.
	tags  []string
	slots []int

	hurriedAt  atomic.Int64
	failedOver atomic.Bool
	stop       context.CancelFunc
	watching   sync.WaitGroup

	mu     sync.Mutex
	reigns []reign
}

// claim is somebody's word on who is a primary. Of two, the higher epoch is right.
type claim struct {
	address string
	epoch   int64
}

// reign is a claim that is believed, for as long as lasting lasts.
type reign struct {
	claim
	lasting context.Context
	end     context.CancelFunc
}

func newReign(c claim) reign {
	lasting, end := context.WithCancel(context.Background())
	return reign{c, lasting, end}
}

// discover hears every seed that answers, since one may be behind or cut off.
func discover(ctx context.Context, e endpoint) (*topology, error) {
	t := &topology{endpoint: e, tags: []string{""}, stop: func() {}}
	if e.form == alone {
		t.reigns = []reign{newReign(claim{address: e.seeds[0]})}
		return t, nil
	}
	witnesses := e.seeds
	var failures []error
	for _, seed := range e.seeds {
		err := t.visit(ctx, seed, func(l *link) error {
			if e.form == cluster && t.slots == nil {
				others, err := t.chooseSlots(ctx, l)
				if err != nil {
					return err
				}
				witnesses = slices.Concat(witnesses, slices.DeleteFunc(others, func(a string) bool { return slices.Contains(e.seeds, a) }))
			}
			return t.hear(ctx, l)
		})
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", seed, err))
		}
	}
	if t.reigns == nil {
		return nil, errors.Join(failures...)
	}
	t.failedOver.Store(false)
	watching, stop := context.WithCancel(context.WithoutCancel(ctx))
	t.stop = stop
	for _, address := range witnesses[:min(len(witnesses), maxWatchers)] {
		t.watching.Go(func() { t.watch(watching, address) })
	}
	return t, nil
}

func (t *topology) visit(ctx context.Context, address string, talk func(*link) error) error {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	l, err := t.dialWitness(ctx, address)
	if err != nil {
		return err
	}
	defer l.close()
	return l.within(ctx, talk)
}

// dialWitness gives a sentinel the servers' credentials only if it asks for some.
func (t *topology) dialWitness(ctx context.Context, address string) (*link, error) {
	as := t.login
	if t.form != sentinel {
		return as.dial(ctx, address)
	}
	l, err := login{Access: client.Access{TLS: as.TLS}}.dial(ctx, address)
	if err != nil || as.Password == "" {
		return l, err
	}
	if codeOf(l.within(ctx, func(l *link) error { return l.Ping(ctx).Err() })) != "NOAUTH" {
		return l, nil
	}
	l.close()
	return as.dial(ctx, address)
}

func (t *topology) watch(ctx context.Context, address string) {
	for t.rest(ctx) {
		l, err := t.dialWitness(ctx, address)
		if err != nil {
			continue
		}
		// A witness that fails is dialled again, and the others speak meanwhile.
		_ = l.within(ctx, func(l *link) (err error) {
			for err = t.hear(ctx, l); err == nil && t.rest(ctx); {
				err = t.hear(ctx, l)
			}
			return err
		})
		l.close()
	}
}

func (t *topology) rest(ctx context.Context) bool {
	for range calmPoll / hurriedPoll {
		if !retry.Pause(ctx, hurriedPoll) || time.Since(time.Unix(0, t.hurriedAt.Load())) < hurriedFor {
			break
		}
	}
	return ctx.Err() == nil
}

func (t *topology) hurry() { t.hurriedAt.Store(time.Now().UnixNano()) }

func (t *topology) hear(ctx context.Context, l *link) error {
	ask := t.askCluster
	if t.form == sentinel {
		ask = t.askSentinel
	}
	claims, err := ask(ctx, l)
	if err == nil {
		t.believe(claims)
	}
	return err
}

func (t *topology) believe(claims []claim) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for shard, c := range claims {
		switch {
		case shard == len(t.reigns):
			t.reigns = append(t.reigns, newReign(c))
		case c.epoch <= t.reigns[shard].epoch:
		case c.address == t.reigns[shard].address:
			t.reigns[shard].epoch = c.epoch
		default:
			t.failedOver.Store(true)
			t.reigns[shard].end()
			t.reigns[shard] = newReign(c)
		}
	}
}

func (t *topology) primary(shard int) reign {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.reigns[shard]
}

func (t *topology) line(shard int) *line { return &line{topology: t, shard: shard} }

func (t *topology) close() {
	t.stop()
	t.watching.Wait()
}
