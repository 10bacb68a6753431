package kafka

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/unsupported"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// requestsInFlight is what Kafka's Java client allows, and what brokers
// remember of an idempotent producer.
const requestsInFlight = 5

var codecs = map[client.Compression]kgo.CompressionCodec{
	client.NoCompression: kgo.NoCompression(),
	client.Gzip:          kgo.GzipCompression(),
	client.Snappy:        kgo.SnappyCompression(),
	client.LZ4:           kgo.Lz4Compression(),
	client.Zstd:          kgo.ZstdCompression(),
}

var acks = map[client.Acks]kgo.Acks{
	client.AcksNone:   kgo.NoAck(),
	client.AcksLeader: kgo.LeaderAck(),
	client.AcksAll:    kgo.AllISRAcks(),
}

func (d *driver) producerOptions() ([]kgo.Opt, error) {
	codec, knownCodec := codecs[d.spec.Compression]
	required, knownAcks := acks[d.spec.Acks]
	switch {
	case !knownCodec:
		return nil, unsupported.Errorf("Kafka has no %q compression", d.spec.Compression)
	case !knownAcks:
		return nil, unsupported.Errorf("Kafka has no acks=%s", d.spec.Acks)
	case d.spec.Idempotence && d.spec.Acks != client.AcksAll:
		return nil, unsupported.Errorf("idempotence needs acks=all")
	case d.spec.Transactions && !d.spec.Idempotence:
		return nil, unsupported.Errorf("transactions need idempotence and acks=all")
	case d.spec.Partitioner != client.Sticky && d.spec.Partitioner != client.RoundRobin:
		return nil, unsupported.Errorf("the Kafka driver has no %q partitioner", d.spec.Partitioner)
	}
	options := []kgo.Opt{
		kgo.RequiredAcks(required),
		kgo.ProducerBatchCompression(codec),
		kgo.ProducerLinger(d.spec.Linger),
		kgo.ProducerBatchMaxBytes(int32(d.spec.BatchBytes)),
		kgo.RecordPartitioner(newPartitioner(d.spec.Partitioner, d.spec.BatchBytes, d.stagger.firstTurn)),
		kgo.MaxBufferedRecords(math.MaxInt32),
		kgo.UnknownTopicRetries(-1),
		// Open has shown that the settings are right, so a hang-up is a node that is stopping.
		kgo.AlwaysRetryEOF(),
		kgo.WithHooks(&d.traffic),
	}
	if !d.spec.Idempotence {
		// The logger costs a little for each request, and only these settings need what it tells.
		options = append(options, kgo.DisableIdempotentWrite(), kgo.MaxProduceRequestsInflightPerBroker(requestsInFlight),
			kgo.WithLogger(&d.traffic))
	}
	return options, nil
}

func (d *driver) producerSettings() []client.Setting {
	return named("producer",
		"acks", string(d.spec.Acks),
		"idempotence", strconv.FormatBool(d.spec.Idempotence),
		"compression", string(d.spec.Compression),
		"linger", d.spec.Linger.String(),
		"batch size", fmt.Sprintf("%d bytes", d.spec.BatchBytes),
		"requests in flight", strconv.Itoa(requestsInFlight),
		"retries", fmt.Sprintf("until the run ends, every %v", retryPause),
		"partitioner", "murmur2 for keys, else "+string(d.spec.Partitioner),
	)
}

func named(group string, namesAndValues ...string) []client.Setting {
	var settings []client.Setting
	for i := 0; i < len(namesAndValues); i += 2 {
		settings = append(settings, client.Setting{Group: group, Name: namesAndValues[i], Value: namesAndValues[i+1]})
	}
	return settings
}

type producer struct {
	conn *kgo.Client
	spec *client.Spec
	// visible is how many of the destinations it may send to.
	visible int32
	done    client.Completion
	// sends is indexed by token, so that a send allocates nothing here.
	sends []*send
}

type send struct {
	record      kgo.Record
	destination int32
	promise     func(*kgo.Record, error)
}

func (d *driver) Producer(ctx context.Context, done client.Completion) (client.Producer, error) {
	p, err := d.newProducer(ctx, done)
	if err != nil {
		return nil, err
	}
	return p, nil
}

func (d *driver) newProducer(ctx context.Context, done client.Completion, more ...kgo.Opt) (*producer, error) {
	options, err := d.producerOptions()
	if err != nil {
		return nil, err
	}
	conn, err := d.connect(append(options, more...)...)
	if err != nil {
		return nil, fmt.Errorf("making a producer: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	// A new cluster takes a while to hand out its first id, which is no part of a send's latency.
	if err := untilAnswered(ctx, func() error { _, _, err := conn.ProducerID(ctx); return err }); err != nil {
		conn.Close()
		return nil, fmt.Errorf("getting a producer id: %w", err)
	}
	return &producer{conn: conn, spec: &d.spec, visible: d.visible, done: done}, nil
}

func (p *producer) Send(token uint32, m client.Message) {
	for int(token) >= len(p.sends) {
		p.sends = append(p.sends, p.newSend(uint32(len(p.sends))))
	}
	if uint32(m.Destination) >= uint32(p.visible) {
		p.done(token, history.Position{Offset: history.NoOffset}, history.Rejected, noDestination(m.Destination, p.visible))
		return
	}
	s := p.sends[token]
	s.destination = m.Destination
	s.record = kgo.Record{Topic: p.spec.Destinations[m.Destination], Key: m.Key, Value: m.Value, Timestamp: m.Time}
	for _, h := range m.Headers {
		s.record.Headers = append(s.record.Headers, kgo.RecordHeader(h))
	}
	p.conn.Produce(context.Background(), &s.record, s.promise)
}

func (p *producer) newSend(token uint32) *send {
	s := new(send)
	s.promise = func(r *kgo.Record, err error) {
		at := history.Position{Topic: s.destination, Partition: r.Partition, Offset: r.Offset}
		if err != nil || r.Offset < 0 || p.spec.Acks == client.AcksNone {
			at.Offset = history.NoOffset
		}
		result := outcome(err)
		if result == history.Rejected && !p.spec.Idempotence && len(r.Key)+len(r.Value) < p.spec.BatchBytes {
			// It may have been sent. The library gives one batch's error to those in
			// flight behind it, which only sequence numbers keep out of the log.
			result = history.Unknown
		}
		p.done(token, at, result, err)
	}
	return s
}

// outcome sees only the last attempt's error. So a send is rejected only for
// what is wrong with the message itself, which no earlier attempt got past either.
func outcome(err error) history.Outcome {
	switch {
	case err == nil:
		return history.OK
	case errors.Is(err, kerr.MessageTooLarge), errors.Is(err, kerr.RecordListTooLarge), errors.Is(err, kerr.UnsupportedCompressionType):
		return history.Rejected
	default:
		return history.Unknown
	}
}

func (p *producer) Close() { p.conn.Close() }
