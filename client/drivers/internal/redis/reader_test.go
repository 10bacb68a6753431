package redis

import (
	"context"
	"testing"

	goredis "github.com/redis/go-redis/v9"

	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/client"
)

// afterEach is a hook of the library that runs between commands.
type afterEach func()

func (afterEach) DialHook(next goredis.DialHook) goredis.DialHook { return next }

func (afterEach) ProcessPipelineHook(next goredis.ProcessPipelineHook) goredis.ProcessPipelineHook {
	return next
}

func (f afterEach) ProcessHook(next goredis.ProcessHook) goredis.ProcessHook {
	return func(ctx context.Context, command goredis.Cmder) error {
		defer f()
		return next(ctx, command)
	}
}

func TestAReaderGoesBackToWhereALostTailIsBeingRewritten(t *testing.T) {
	t.Parallel()
	const read, kept = 16, 4
	url := launch(t, testbed.Options{System: "redis"}).URL()
	// Each pace puts the writes between other commands of the reader.
	for pace := range read {
		spec := newSpec(client.PatternLog)
		d, _ := provision(t, url, spec)
		c := &cursor{key: spec.Destinations[0]}
		add := func(n int, value string) {
			for range n {
				must(t, d.ask(t.Context(), 0, func(l *link) error { return l.Do(t.Context(), "xadd", c.key, "0-*", valueField, value).Err() }))
			}
		}
		for offset := range int64(read) {
			c.pass(offset, []byte("old"))
		}
		add(kept, "old")
		line := d.topology.line(0)
		t.Cleanup(line.close)
		must(t, line.do(t.Context(), func(l *link) error {
			if err := l.Ping(t.Context()).Err(); err != nil {
				return err
			}
			l.AddHook(afterEach(func() { add(pace, "new") }))
			return c.retrace(t.Context(), l)
		}))
		if c.at.Offset != kept {
			t.Errorf("with %d writes after each command, it goes on from %d", pace, c.at.Offset)
		}
	}
}
