package redis

import (
	"context"
	"fmt"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/unsupported"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// The scripts count in one step, so that no message is missed on its way from waiting to held.
const (
	listDepthScript = `
local depth = redis.call('LLEN', KEYS[1])
for _, hand in ipairs(redis.call('ZRANGE', KEYS[2], 0, -1)) do depth = depth + redis.call('LLEN', hand) end
return depth`

	// A group's lag is unknown or too high after some trims, and retention leaves
	// entries pending that are gone. So the stream itself has the last word.
	groupDepthScript = `
local length = redis.call('XLEN', KEYS[1])
if length == 0 then return 0 end
for _, reply in ipairs(redis.call('XINFO', 'GROUPS', KEYS[1])) do
  local group = {}
  for i = 1, #reply, 2 do group[reply[i]] = reply[i + 1] end
  if group.name == ARGV[1] then
    local waiting = #redis.call('XRANGE', KEYS[1], '(' .. group['last-delivered-id'], '+', 'COUNT', 1)
    if waiting > 0 then waiting = math.max(group.lag or length, 1) end
    return math.min(group.pending + waiting, length)
  end
end
return length`
)

func (d *driver) Depth(ctx context.Context, subscription string) (depth int64, _ error) {
	if err := d.checkSubscription(subscription); err != nil {
		return 0, err
	}
	err := d.askEach(ctx, d.partitions(), func(l *link, p history.Position) error {
		script, keys := groupDepthScript, []string{d.key(p)}
		if d.structure == list {
			script, keys = listDepthScript, []string{listKey(d.key(p), subscription), holdersKey(d.key(p), subscription)}
		}
		n, err := l.Eval(ctx, script, keys, subscription).Int64()
		depth += n
		return err
	})
	if err != nil {
		return 0, fmt.Errorf("counting the messages of %w", err)
	}
	return depth, nil
}

func (d *driver) DeadLetters(_ context.Context, subscription string) (client.Consumer, error) {
	if err := d.checkSubscription(subscription); err != nil {
		return nil, err
	}
	if d.Queue.MaxDeliveries == 0 {
		return nil, unsupported.Errorf("dead letters of a queue without a limit on deliveries")
	}
	return d.newReader(d.partitions(), func(p history.Position) string { return deadKey(d.key(p), subscription) }), nil
}
