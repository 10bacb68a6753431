package redis

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/unsupported"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// activeWithin is how recently a consumer must have read for its group to count as in use.
const activeWithin = time.Minute

// Preflight queues each command in a transaction and discards it: Redis checks the permission as it queues.
func (d *driver) Preflight(ctx context.Context, spec client.Spec) (missing []string, err error) {
	p, err := planFor(spec, d.server.asStated(spec.Durability))
	if err != nil {
		return nil, err
	}
	planned := &driver{topology: d.topology, desks: d.desks, plan: p}
	for topic := range p.Destinations {
		at := history.Position{Topic: int32(topic)}
		key := planned.nameOf(at)
		err := d.ask(ctx, d.shardOf(at), func(l *link) error {
			refused, err := refusedOf(ctx, l, p.commandsOn(key))
			for _, command := range refused {
				missing = append(missing, fmt.Sprintf("%s on %s", strings.ToUpper(command), key))
			}
			if err != nil || len(refused) > 0 || !p.Existing || p.Pattern != client.PatternQueue || p.structure != stream {
				return err
			}
			return checkGroups(ctx, l, key, p.Subscriptions)
		})
		if err != nil || len(missing) > 0 || !p.Existing {
			// What is created is named alike, so the first stands for all.
			return missing, err
		}
	}
	return nil, nil
}

// commandsOn lists what a run does most, with arguments enough to be queued.
func (p *plan) commandsOn(key string) (commands [][]any) {
	switch {
	case p.structure == channel:
		return [][]any{{"publish", key, ""}}
	case p.structure == list:
		commands = [][]any{{"rpush", key, ""}, {"lrem", key, 1, ""}, {"eval", "", 1, key}}
	case p.Pattern == client.PatternQueue:
		commands = [][]any{{"xadd", key, "*", "v", ""}, {"xreadgroup", "group", "g", "c", "streams", key, ">"}, {"xack", key, "g", "0"}, {"eval", "", 1, key}}
	default:
		commands = [][]any{{"xadd", key, "*", "v", ""}, {"xread", "streams", key, "0"}}
	}
	if p.structure == stream {
		commands = append(commands, []any{"xinfo", "stream", key})
	}
	if !p.Existing && p.structure == stream {
		commands = append(commands, []any{"xgroup", "create", key, "g", "0"})
	}
	if !p.Existing {
		commands = append(commands, []any{"unlink", key})
	}
	return append(commands, []any{"exists", key})
}

// refusedOf finds nothing where the login may not open a transaction.
func refusedOf(ctx context.Context, l *link, commands [][]any) (refused []string, err error) {
	if err := l.Do(ctx, "multi").Err(); err != nil && isReply(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for _, command := range commands {
		if err := l.Do(ctx, command...).Err(); codeOf(err) == "NOPERM" {
			refused = append(refused, fmt.Sprint(command[0]))
		} else if err != nil && !isReply(err) {
			return nil, err
		}
	}
	// If this fails the link is closed, which discards them too.
	return refused, l.Do(ctx, "discard").Err()
}

// checkGroups refuses a group that is missing, which a guest may not add, or that others work from.
func checkGroups(ctx context.Context, l *link, key string, names []string) error {
	for _, name := range names {
		consumers, err := l.XInfoConsumers(ctx, key, name).Result()
		if isReply(err) {
			return unsupported.Errorf("the stream %s has no consumer group %s; name an existing one with --group", key, name)
		} else if err != nil {
			return err
		}
		if slices.ContainsFunc(consumers, isActiveStranger) {
			return unsupported.Errorf("others are reading the group %s of %s, and would take this run's messages; give the run a group of its own", name, key)
		}
	}
	return nil
}

func isActiveStranger(c goredis.XInfoConsumer) bool {
	return c.Idle < activeWithin && !strings.HasPrefix(c.Name, consumerPrefix)
}
