package redis

import (
	"context"
	"errors"
	"fmt"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/unsupported"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// mostRemembered is as many ids as Redis will keep for deduplication.
const mostRemembered = 10_000

func (d *driver) Provision(ctx context.Context, spec client.Spec) (none client.Deployment, err error) {
	d.server = d.server.asStated(spec.Durability)
	if d.plan, err = planFor(spec, d.server); err != nil {
		return none, err
	}
	if err := d.nameKeys(ctx); err != nil {
		return none, err
	}
	switch {
	case d.structure == channel:
	case d.Existing:
		err = d.askEach(ctx, d.partitions(), func(l *link, p history.Position) error { return d.checkExisting(ctx, l, p) })
	default:
		err = d.create(ctx)
	}
	if err != nil {
		return none, err
	}
	if d.created && d.structure == stream && (d.Pattern == client.PatternQueue || d.Retention > 0) {
		d.startTrimming(ctx)
	}
	deployment := d.deployment(d.server)
	for _, keys := range d.keys {
		deployment.Names = append(deployment.Names, keys[0])
	}
	return deployment, nil
}

// nameKeys finds how many partitions an existing log has.
func (d *driver) nameKeys(ctx context.Context) error {
	d.keys = make([][]string, len(d.Destinations))
	taken := map[string]bool{}
	for topic, name := range d.Destinations {
		for p := (history.Position{Topic: int32(topic)}); d.Existing && d.Pattern == client.PatternLog || int(p.Partition) < d.Partitions; p.Partition++ {
			key, exists := d.nameOf(p), false
			if d.structure != channel {
				err := d.ask(ctx, d.shardOf(p), func(l *link) error {
					n, err := l.Exists(ctx, d.keysBeside(key)...).Result()
					exists = n > 0
					return err
				})
				if err != nil {
					return fmt.Errorf("looking for %s: %w", key, err)
				}
			}
			if taken[key] || exists && !d.Existing {
				return fmt.Errorf("the key %s exists already", key)
			} else if d.Existing && !exists && d.structure != channel {
				break
			}
			taken[key], d.keys[topic] = true, append(d.keys[topic], key)
		}
		if len(d.keys[topic]) == 0 {
			return fmt.Errorf("the destination %s does not exist", name)
		}
	}
	if d.Existing && len(d.keys) > 0 {
		d.Partitions = len(d.keys[0])
	}
	return nil
}

// keysBeside returns a partition's key, with those of its subscriptions.
func (d *driver) keysBeside(key string) []string {
	keys := []string{key}
	for _, name := range d.Subscriptions {
		keys = append(keys, deadKey(key, name), listKey(key, name), holdersKey(key, name))
	}
	return keys
}

func (d *driver) checkExisting(ctx context.Context, l *link, p history.Position) error {
	if d.Pattern != client.PatternLog {
		return nil
	}
	last, err := lastID(ctx, l, d.key(p))
	if err == nil && last.ms != 0 {
		return unsupported.Errorf("an existing stream whose ids are times, since a log needs those that XADD gives for 0-*")
	}
	return err
}

func (d *driver) create(ctx context.Context) error {
	d.created = true
	err := d.askEach(ctx, d.partitions(), func(l *link, p history.Position) error {
		key := d.key(p)
		switch {
		case d.structure == list:
			// An empty list does not exist, so this set is what claims the name.
			return l.SAdd(ctx, key, d.Subscriptions).Err()
		case d.Pattern == client.PatternLog:
			// Only the making of a group makes an empty stream.
			if err := makeGroups(ctx, l, key, []string{"brokerlab"}); err != nil {
				return err
			}
			return l.XGroupDestroy(ctx, key, "brokerlab").Err()
		}
		if err := makeGroups(ctx, l, key, d.Subscriptions); err != nil || !d.deduplicates {
			return err
		}
		return l.Do(ctx, "xcfgset", key, "idmp-maxsize", mostRemembered).Err()
	})
	if err != nil {
		return fmt.Errorf("creating %w", err)
	}
	return nil
}

// makeGroups leaves alone those that exist.
func makeGroups(ctx context.Context, l *link, key string, names []string) error {
	for _, name := range names {
		if err := l.XGroupCreateMkStream(ctx, key, name, "0").Err(); err != nil && codeOf(err) != "BUSYGROUP" {
			return err
		}
	}
	return nil
}

func (d *driver) Teardown(ctx context.Context) (err error) {
	d.stopTrimming()
	d.trimming.Wait()
	if !d.created {
		return nil
	}
	for _, p := range d.partitions() {
		err = errors.Join(err, d.ask(ctx, d.shardOf(p), func(l *link) error {
			keys := d.keysBeside(d.key(p))
			for _, name := range d.Subscriptions {
				hands, err := l.ZRange(ctx, holdersKey(d.key(p), name), 0, -1).Result()
				if err != nil {
					return err
				}
				keys = append(keys, hands...)
			}
			return l.Unlink(ctx, keys...).Err()
		}))
	}
	if d.created = err != nil; err != nil {
		return fmt.Errorf("deleting keys: %w", err)
	}
	return nil
}
