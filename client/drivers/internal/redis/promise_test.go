package redis

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

func newSpec(pattern client.Pattern) client.Spec {
	spec := client.Existing(rand.Text())
	spec.Existing, spec.Pattern, spec.Partitions, spec.Subscriptions = false, pattern, 1, []string{"workers"}
	return spec
}

func provision(t *testing.T, url string, spec client.Spec) (*driver, client.Deployment) {
	t.Helper()
	d, err := Open(t.Context(), url, client.Access{})
	must(t, err)
	t.Cleanup(d.Close)
	deployment, err := d.Provision(t.Context(), spec)
	must(t, err)
	return d.(*driver), deployment
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestThePromiseFollowsTheServersPersistence(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		settings        map[string]string
		level           persistence
		crash, powerCut bool
	}{
		"none":     {map[string]string{"save": ""}, inMemory, false, false},
		"RDB":      {map[string]string{"save": "60 1"}, snapshots, false, false},
		"everysec": {map[string]string{"appendonly": "yes", "appendfsync": "everysec"}, syncedEverySecond, false, false},
		"no":       {map[string]string{"appendonly": "yes", "appendfsync": "no"}, neverSynced, true, false},
		"always":   {map[string]string{"appendonly": "yes", "appendfsync": "always"}, syncedAlways, true, true},
	} {
		t.Run(name, func(t *testing.T) {
			url := launch(t, testbed.Options{System: "redis", Settings: c.settings}).URL()
			d, deployment := provision(t, url, newSpec(client.PatternLog))
			survives := func(cause history.Cause) bool { return !slices.Contains(deployment.Promise.NoLoss.Unless, cause) }
			if d.server.persistence != c.level || survives(history.NodeStop) != c.crash || survives(history.PowerCut) != c.powerCut {
				t.Errorf("the level is %d, and the promise %+v", d.server.persistence, deployment.Promise)
			}
			spec := newSpec(client.PatternLog)
			spec.Durability = client.DurabilityDisk
			if _, err := planFor(spec, d.server); errors.Is(err, errors.ErrUnsupported) == c.powerCut {
				t.Errorf("asking for the durability disk gave %v", err)
			}
		})
	}
}

func TestHowManyReplicasASendWaitsFor(t *testing.T) {
	const refused = -1
	for name, c := range map[string]struct {
		copies, want int
		acks         client.Acks
		setting      string
	}{
		"alone":                  {1, 0, client.AcksAll, ""},
		"a majority of three":    {3, 1, client.AcksAll, ""},
		"a majority of two":      {2, 1, client.AcksAll, ""},
		"acks 1":                 {3, 0, client.AcksLeader, ""},
		"the setting":            {3, 2, client.AcksAll, "2"},
		"more than there are":    {3, refused, client.AcksAll, "3"},
		"a setting of no number": {3, refused, client.AcksAll, "all"},
	} {
		spec := newSpec(client.PatternLog)
		if spec.Acks = c.acks; c.setting != "" {
			spec.Settings = map[string]string{"wait": c.setting}
		}
		p, err := planFor(spec, server{version: withNack, copies: c.copies})
		if errors.Is(err, errors.ErrUnsupported) {
			p.wait = refused
		}
		if p.wait != c.want {
			t.Errorf("%s: waits for %d, want %d (%v)", name, p.wait, c.want, err)
		}
	}
}

func TestAWriteThatNoReplicaConfirmsIsNotAcknowledged(t *testing.T) {
	t.Parallel()
	d, _ := provision(t, launch(t, testbed.Options{System: "redis"}).URL(), newSpec(client.PatternLog))
	d.wait = 1 // As if its only replica had gone.
	var outcome history.Outcome
	l := &lane{driver: d, line: d.topology.line(0), done: func(_ uint32, _ history.Position, o history.Outcome, _ error) { outcome = o }}
	defer l.line.close()
	if again, err := l.attempt(t.Context(), []send{{}}, time.Now()); len(again) > 0 || outcome != history.Unknown {
		t.Errorf("the outcome is %v, with %d to send again (%v)", outcome, len(again), err)
	}
}

func TestTheServerDeletesWhatEveryGroupHasAcknowledged(t *testing.T) {
	t.Parallel()
	spec := newSpec(client.PatternQueue)
	spec.Subscriptions = []string{"first", "second"}
	d, _ := provision(t, launch(t, testbed.Options{System: "redis"}).URL(), spec)
	if d.server.version < withAckDelete {
		t.Skip("this Redis has no XACKDEL")
	}
	d.stopTrimming()
	d.trimming.Wait()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	key := spec.Destinations[0]
	must(t, d.ask(ctx, 0, func(l *link) error {
		return l.XAdd(ctx, &goredis.XAddArgs{Stream: key, Values: []any{valueField, "task"}}).Err()
	}))
	for i, name := range spec.Subscriptions {
		w, into := d.newWorker(name, d.partitions()), make([]client.Delivery, 1)
		t.Cleanup(w.Close)
		_, err := w.Receive(ctx, into)
		must(t, err)
		must(t, w.Ack(ctx, []uint64{into[0].Receipt}))
		var length int64
		must(t, d.ask(ctx, 0, func(l *link) (err error) {
			length, err = l.XLen(ctx, key).Result()
			return err
		}))
		if length != int64(1-i) {
			t.Errorf("after the %s group's ack the stream holds %d", name, length)
		}
	}
}
