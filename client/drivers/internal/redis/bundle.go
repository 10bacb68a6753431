package redis

import (
	"context"
	"fmt"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// Bundle is MULTI, and then EXEC or DISCARD. The messages go to the first partition.
func (d *driver) Bundle(ctx context.Context, messages []client.Message, commit func() bool) error {
	if len(messages) == 0 {
		return nil
	}
	at := history.Position{Topic: messages[0].Destination}
	if err := d.check(at); err != nil {
		return err
	}
	commands := []goredis.Cmder{goredis.NewCmd(ctx, "multi")}
	for i := range messages {
		if messages[i].Destination != at.Topic {
			return fmt.Errorf("a bundle for destination %d has a message for %d", at.Topic, messages[i].Destination)
		}
		command, _ := d.command(ctx, at, &messages[i], nil)
		commands = append(commands, command)
	}
	line := d.topology.line(d.shardOf(at))
	defer line.close()
	return line.do(ctx, func(l *link) error {
		if err := l.send(ctx, commands...); err != nil {
			return fmt.Errorf("queueing a transaction: %w", err)
		}
		if !commit() {
			return l.Do(ctx, "discard").Err()
		}
		exec := goredis.NewSliceCmd(ctx, "exec")
		unreplicated, err := d.write(ctx, l, []goredis.Cmder{exec}, time.Now().Add(patience))
		if err != nil {
			return fmt.Errorf("committing a transaction: %w", err)
		}
		for i, reply := range exec.Val() {
			if err, failed := reply.(error); failed {
				return fmt.Errorf("message %d of a transaction failed, and Redis rolls nothing back: %w", i, err)
			}
		}
		return unreplicated
	})
}
