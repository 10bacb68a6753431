package nats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/unsupported"
	"github.com/brokerlab/brokerlab/internal/queuedefault"
)

const (
	// headerBytes is room for the key and the id, which travel as headers.
	headerBytes = 512
)

var storages = map[string]jetstream.StorageType{"file": jetstream.FileStorage, "memory": jetstream.MemoryStorage}

func check(spec client.Spec) error {
	core := spec.Pattern == client.PatternPubSub
	switch {
	case !core && spec.Pattern != client.PatternLog && spec.Pattern != client.PatternQueue:
		return unsupported.Errorf("NATS has no pattern %q", spec.Pattern)
	case len(spec.Groups) > 0:
		return unsupported.Errorf("NATS has no consumer groups that divide partitions")
	case spec.Transactions:
		return unsupported.Errorf("NATS has no transactions that take in a consumer's progress")
	case spec.Existing && (spec.Pattern != client.PatternLog || spec.Retention > 0):
		return unsupported.Errorf("the NATS driver uses existing streams only as logs, and leaves their retention as it is")
	case spec.Partitions > 1:
		return unsupported.Errorf("a NATS stream or subject has no partitions; use more topics")
	case spec.Compression != "" && spec.Compression != client.NoCompression:
		return unsupported.Errorf("a NATS client has no compression")
	case spec.Queue.MaxPriority > 0:
		return unsupported.Errorf("JetStream has no priorities for messages")
	case !slices.Contains([]client.Durability{"", client.DurabilityNone, client.DurabilityDisk, client.DurabilityReplicated}, spec.Durability):
		return unsupported.Errorf("there is no durability %q", spec.Durability)
	case core && spec.Durability != "" && spec.Durability != client.DurabilityNone:
		return unsupported.Errorf("core NATS stores nothing, so its only durability is none; use the pattern log")
	case core && (spec.Idempotence || spec.Retention > 0 || spec.Replicas > 1 || spec.Bundles || len(spec.Settings) > 0):
		return unsupported.Errorf("core NATS stores nothing, so it has no idempotence, retention, replicas, transactions or settings; use the pattern log")
	case !core && spec.Acks != client.AcksAll:
		return unsupported.Errorf("JetStream acknowledges once a majority has a message, so acks can only be all")
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Settings)) {
		if _, known := storages[spec.Settings[name]]; name != "storage" || !known {
			return unsupported.Errorf("the only setting of a JetStream stream is storage, which is file or memory; got %s=%s", name, spec.Settings[name])
		}
	}
	return nil
}

func (d *driver) Provision(ctx context.Context, spec client.Spec) (client.Deployment, error) {
	if err := check(spec); err != nil {
		return client.Deployment{}, err
	}
	if most := d.conn.MaxPayload() - headerBytes; int64(spec.MaxMessageBytes) > most {
		return client.Deployment{}, unsupported.Errorf("this server's max_payload leaves room for %d bytes, and messages have %d", most, spec.MaxMessageBytes)
	}
	spec.Queue.Prefetch, spec.Queue.AckWait = cmp.Or(spec.Queue.Prefetch, queuedefault.Prefetch), cmp.Or(spec.Queue.AckWait, queuedefault.AckWait)
	d.spec = spec
	deployment := client.Deployment{Nodes: max(len(d.servers), len(d.conn.DiscoveredServers())), Partitions: 1, Replicas: 1, Library: "github.com/nats-io/nats.go"}
	deployment.Settings = []client.Setting{{Group: "broker", Name: "version", Value: d.conn.ConnectedServerVersion()}}
	if spec.Pattern == client.PatternPubSub {
		deployment.Promise = corePromise()
		return deployment, nil
	}

	syncing, err := d.readSyncing(ctx)
	if err != nil {
		return deployment, err
	}
	config, err := streamConfig(spec, deployment.Nodes, syncing)
	if err != nil {
		return deployment, err
	}
	obtain := d.createStream
	if spec.Existing {
		obtain = d.findStream
	}
	var weakest jetstream.StreamConfig
	for i, name := range spec.Destinations {
		config.Name, config.Subjects = name, []string{name}
		info, err := obtain(ctx, config)
		if err != nil {
			return deployment, err
		}
		d.leaders = append(d.leaders, leaderOf(info))
		if i == 0 {
			weakest = info.Config
		}
		weakest = weaker(weakest, info.Config)
		describe(&deployment, spec, weakest, syncing)
	}
	if spec.Pattern == client.PatternQueue {
		if err := d.createSubscriptions(ctx, config); err != nil {
			return deployment, err
		}
	}
	d.startRestoring()
	return deployment, nil
}

func streamConfig(spec client.Spec, nodes int, syncing syncing) (jetstream.StreamConfig, error) {
	c := jetstream.StreamConfig{Storage: jetstream.FileStorage, Replicas: min(3, nodes), MaxAge: spec.Retention, AllowAtomicPublish: spec.Bundles}
	switch spec.Durability {
	case client.DurabilityNone:
		c.Storage, c.Replicas = jetstream.MemoryStorage, 1
	case client.DurabilityDisk:
		c.Replicas = 1
	default:
	}
	c.Replicas = cmp.Or(spec.Replicas, c.Replicas)
	if storage, set := spec.Settings["storage"]; set {
		c.Storage = storages[storage]
	}
	switch {
	case c.Replicas > nodes:
		return c, unsupported.Errorf("%d replicas need as many servers, and there are %d", c.Replicas, nodes)
	case spec.Durability == client.DurabilityReplicated && c.Replicas < 2:
		return c, unsupported.Errorf("durability replicated needs more than one replica, on a cluster")
	case spec.Durability == client.DurabilityDisk && (!syncing.always || c.Storage != jetstream.FileStorage):
		return c, unsupported.Errorf("durability disk needs file storage, and sync_interval: always on every server, as read from ?monitor=HOST:PORT in the URL")
	}
	if spec.Pattern == client.PatternQueue {
		c.Retention = jetstream.InterestPolicy
	}
	if spec.Queue.MaxLength > 0 {
		c.MaxMsgs, c.Discard = int64(spec.Queue.MaxLength), jetstream.DiscardNew
	}
	return c, nil
}

func (d *driver) findStream(ctx context.Context, want jetstream.StreamConfig) (*jetstream.StreamInfo, error) {
	info, err := d.streamInfo(ctx, want.Name)
	if err == nil && (!slices.Equal(info.Config.Subjects, want.Subjects) || info.Config.Retention != want.Retention) {
		return nil, unsupported.Errorf("the existing stream %s is not a log: that has its own name as its only subject, and keeps messages by limits", want.Name)
	}
	return info, err
}

func (d *driver) createStream(ctx context.Context, config jetstream.StreamConfig) (*jetstream.StreamInfo, error) {
	// The server would accept a stream that exists, if it has the same settings.
	switch _, err := d.streamInfo(ctx, config.Name); {
	case err == nil:
		return nil, fmt.Errorf("the stream %s exists already", config.Name)
	case !errors.Is(err, jetstream.ErrStreamNotFound):
		return nil, err
	}
	d.created = append(d.created, config)
	var info *jetstream.StreamInfo
	err := persist(ctx, func(ctx context.Context) error {
		stream, err := d.js.CreateStream(ctx, config)
		if err == nil {
			info = stream.CachedInfo()
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("creating the stream %s: %w", config.Name, err)
	}
	return info, nil
}

func consumerConfig(name string, queue client.Queue) jetstream.ConsumerConfig {
	// The server's own MaxDeliver drops a message unseen if its last holder crashes, so workers keep the limit.
	config := jetstream.ConsumerConfig{Durable: name, AckPolicy: jetstream.AckExplicitPolicy, AckWait: queue.AckWait, MaxAckPending: -1, MaxWaiting: 1 << 14}
	if queue.AutoAck {
		config.AckPolicy, config.AckWait, config.MaxAckPending = jetstream.AckNonePolicy, 0, 0
	}
	return config
}

func (d *driver) createSubscriptions(ctx context.Context, stream jetstream.StreamConfig) error {
	for _, name := range d.spec.Subscriptions {
		for _, destination := range d.spec.Destinations {
			if err := persist(ctx, func(ctx context.Context) error {
				_, err := d.js.CreateConsumer(ctx, destination, consumerConfig(name, d.spec.Queue))
				return err
			}); err != nil {
				return fmt.Errorf("creating the consumer %s: %w", name, err)
			}
		}
		if d.spec.Queue.MaxDeliveries > 0 {
			dead := deadLettersOf(name)
			if _, err := d.createStream(ctx, jetstream.StreamConfig{Name: dead, Subjects: []string{dead + ".*"}, Storage: stream.Storage, Replicas: stream.Replicas}); err != nil {
				return err
			}
		}
	}
	return nil
}

func describe(deployment *client.Deployment, spec client.Spec, stream jetstream.StreamConfig, syncing syncing) {
	deployment.Replicas, deployment.Promise = stream.Replicas, streamPromise(spec, stream, syncing)
	deployment.Settings = append(deployment.Settings[:1],
		client.Setting{Group: "broker", Name: "sync_interval", Value: syncing.String()},
		client.Setting{Group: "topic", Name: "storage", Value: stream.Storage.String()},
		client.Setting{Group: "topic", Name: "retention", Value: stream.Retention.String()},
		client.Setting{Group: "topic", Name: "duplicate_window", Value: stream.Duplicates.String()},
		client.Setting{Group: "producer", Name: "message ids", Value: strconv.FormatBool(spec.Idempotence)},
	)
	if spec.Pattern == client.PatternQueue {
		deployment.Settings = append(deployment.Settings,
			client.Setting{Group: "consumer", Name: "prefetch", Value: strconv.Itoa(spec.Queue.Prefetch)},
			client.Setting{Group: "consumer", Name: "ack_wait", Value: spec.Queue.AckWait.String()})
	}
	if spec.Queue.MaxDeliveries > 0 {
		deployment.ByClient = []client.Feature{client.FeatureDeadLetters}
	}
	if syncing.interval == 0 && stream.Storage == jetstream.FileStorage {
		deployment.Warnings = []string{"A client cannot read sync_interval, so the promise assumes that writes are not synced. To have it read, add ?monitor=HOST:PORT to the URL, with every server's monitoring port."}
	}
}

func (d *driver) Teardown(ctx context.Context) error {
	d.stopRestoring()
	for len(d.created) > 0 {
		name := d.created[0].Name
		if err := persist(ctx, func(ctx context.Context) error { return d.js.DeleteStream(ctx, name) }); err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
			return fmt.Errorf("deleting the stream %s: %w", name, err)
		}
		d.created = d.created[1:]
	}
	return nil
}
