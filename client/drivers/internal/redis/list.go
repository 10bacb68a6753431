package redis

import (
	"context"
	"crypto/rand"
	"sync/atomic"

	goredis "github.com/redis/go-redis/v9"

	"github.com/brokerlab/brokerlab/client"
)

// A list forgets what it hands out. So a worker moves messages to a list of its own,
// its hand, and keeps the hand's name in a sorted set with a deadline. Whoever finds a hand
// that is overdue empties it into the queue. The scripts' keys are the queue, the set and the hand.
const (
	listPreamble = `
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local function again(m) redis.call('LPUSH', KEYS[1], m:sub(1, 1) == '` + string(freshMark) + `' and '` + string(againMark) + `' .. m:sub(2) or m) end
local function empty(hand)
  local m = redis.call('RPOP', hand)
  while m do again(m); m = redis.call('RPOP', hand) end
  redis.call('ZREM', KEYS[2], hand)
end
`
	renewScript = listPreamble + `return redis.call('ZADD', KEYS[2], now + ARGV[1], KEYS[3])`
	takeScript  = listPreamble + `
redis.call('ZADD', KEYS[2], now + ARGV[1], KEYS[3])
for _, hand in ipairs(redis.call('ZRANGEBYSCORE', KEYS[2], '-inf', now)) do empty(hand) end
local taken = redis.call('LPOP', KEYS[1], ARGV[2])
if not taken then return {} end
redis.call('RPUSH', KEYS[3], unpack(taken))
return taken`
	nackScript  = listPreamble + `if redis.call('LREM', KEYS[3], 1, ARGV[1]) == 1 then again(ARGV[1]) end return 1`
	leaveScript = listPreamble + `empty(KEYS[3]) return 1`
)

// listSource is a worker on one subscription's list.
type listSource struct {
	key, holders string
	queue        client.Queue
	// hand is replaced whenever it may hold a message that the worker does not know of,
	// so that the old one falls overdue.
	hand atomic.Pointer[string]
}

func newListSource(key, subscription string, queue client.Queue) *listSource {
	s := &listSource{key: listKey(key, subscription), holders: holdersKey(key, subscription), queue: queue}
	s.disown()
	return s
}

func (s *listSource) disown() { s.hand.Store(new(s.holders + ":" + rand.Text())) }

func (s *listSource) script(ctx context.Context, script, hand string, args ...any) *goredis.Cmd {
	return goredis.NewCmd(ctx, append([]any{"eval", script, 3, s.key, s.holders, hand}, args...)...)
}

func (s *listSource) take(ctx context.Context, l *link, n int, fresh bool) ([]client.Delivery, []handle, error) {
	if fresh {
		s.disown()
	}
	hand := *s.hand.Load()
	elements, err := s.pop(ctx, l, n, hand)
	batch, handles := make([]client.Delivery, len(elements)), make([]handle, len(elements))
	for i, element := range elements {
		batch[i], handles[i] = unpack(element), handle{element, hand}
	}
	return batch, handles, orNothing(err)
}

func (s *listSource) pop(ctx context.Context, l *link, n int, hand string) ([]string, error) {
	if s.queue.AutoAck {
		command := goredis.NewKeyValuesCmd(ctx, "blmpop", look.Seconds(), 1, s.key, "left", "count", n)
		err := l.Process(ctx, command)
		_, elements := command.Val()
		return elements, err
	}
	take := s.script(ctx, takeScript, hand, s.queue.AckWait.Milliseconds(), n)
	if err := l.Process(ctx, take); err != nil {
		return nil, err
	}
	if elements, err := take.StringSlice(); err != nil || len(elements) > 0 {
		return elements, err
	}
	// A script cannot wait. The hand is renewed on both sides, lest it be struck off while it fills.
	renew := func() goredis.Cmder { return s.script(ctx, renewScript, hand, (s.queue.AckWait + look).Milliseconds()) }
	move := goredis.NewStringCmd(ctx, "blmove", s.key, hand, "left", "right", look.Seconds())
	if err := l.send(ctx, renew(), move, renew()); err != nil {
		return nil, err
	}
	return []string{move.Val()}, nil
}

func (s *listSource) ack(ctx context.Context, l *link, handles []handle) error {
	commands := make([]goredis.Cmder, len(handles))
	for i, h := range handles {
		commands[i] = goredis.NewIntCmd(ctx, "lrem", h.hand, 1, h.name)
	}
	return l.send(ctx, commands...)
}

// nack goes backwards, since each message is put at the head.
func (s *listSource) nack(ctx context.Context, l *link, handles []handle) error {
	commands := make([]goredis.Cmder, len(handles))
	for i, h := range handles {
		commands[len(handles)-1-i] = s.script(ctx, nackScript, h.hand, h.name)
	}
	return l.send(ctx, commands...)
}

func (s *listSource) renew(ctx context.Context, l *link, handles []handle) error {
	var commands []goredis.Cmder
	seen := map[string]bool{}
	for _, h := range handles {
		if !seen[h.hand] {
			seen[h.hand], commands = true, append(commands, s.script(ctx, renewScript, h.hand, s.queue.AckWait.Milliseconds()))
		}
	}
	return l.send(ctx, commands...)
}

func (s *listSource) leave(ctx context.Context, l *link) error {
	return l.Process(ctx, s.script(ctx, leaveScript, *s.hand.Load()))
}
