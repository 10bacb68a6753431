package redis

import (
	"context"
	"errors"
	"fmt"
	"strings"

	goredis "github.com/redis/go-redis/v9"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/unsupported"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

func (d *driver) Ends(ctx context.Context) ([]history.Position, error) {
	ends := d.partitions()
	if d.Pattern != client.PatternLog {
		return nil, unsupported.Errorf("only a log has ends")
	}
	for i, p := range ends {
		err := d.ask(ctx, d.shardOf(p), func(l *link) error {
			last, err := lastID(ctx, l, d.key(p))
			ends[i].Offset = last.offset() + 1
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("finding the end of %s: %w", d.key(p), err)
		}
	}
	return ends, nil
}

func (d *driver) Trim(ctx context.Context, before []history.Position) error {
	if d.Pattern != client.PatternLog {
		return unsupported.Errorf("only a log is trimmed by offset")
	}
	for _, p := range before {
		if err := d.check(p); err != nil {
			return err
		}
	}
	err := d.askEach(ctx, before, func(l *link, p history.Position) error {
		return l.XTrimMinID(ctx, d.key(p), idAt(max(p.Offset, 0)).String()).Err()
	})
	if err != nil {
		return fmt.Errorf("trimming %w", err)
	}
	return nil
}

// lastID is the last that a stream gave out, or zero if a restart has lost the stream.
func lastID(ctx context.Context, l *link, key string) (id, error) {
	reply, err := l.Do(ctx, "xinfo", "stream", key).Slice()
	if isMissing(err) {
		return id{}, nil
	} else if err != nil {
		return id{}, err
	}
	text, _ := fieldOf(reply, "last-generated-id").(string)
	return parseID(text)
}

func isMissing(err error) bool {
	var reply goredis.Error
	return errors.As(err, &reply) && strings.Contains(reply.Error(), "no such key")
}

// fieldOf looks in a reply of names and values.
func fieldOf(reply []any, name string) any {
	for i := 0; i+1 < len(reply); i += 2 {
		if reply[i] == name {
			return reply[i+1]
		}
	}
	return nil
}
