package node

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/batch/batchtest"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// openSession returns the request that continues the session, and names no partition.
func (c *client) openSession(full *kmsg.FetchRequest) *kmsg.FetchRequest {
	c.t.Helper()
	full.SessionEpoch = 0
	next := *full
	if next.SessionID, next.Topics = ask[*kmsg.FetchResponse](c, full).SessionID, nil; next.SessionID == 0 {
		c.t.Fatal("no session was opened")
	}
	return &next
}

func (c *client) sendNext(session *kmsg.FetchRequest) {
	session.SessionEpoch++
	c.send(session)
	session.Topics = nil
}

func (c *client) news(session *kmsg.FetchRequest) (partitions []kmsg.FetchResponseTopicPartition) {
	c.t.Helper()
	reply := receive[*kmsg.FetchResponse](c, session)
	must(c.t, kerr.ErrorForCode(reply.ErrorCode))
	for _, topic := range reply.Topics {
		partitions = append(partitions, topic.Partitions...)
	}
	return partitions
}

func (c *client) produceTo(topic string, partition int32) {
	c.t.Helper()
	req := produceOf(topic, batchtest.Encode(values("a")))
	req.Topics[0].Partitions[0].Partition = partition
	must(c.t, kerr.ErrorForCode(c.tryProduce(req).ErrorCode))
}

func TestSessionMissesNoRecordThatRacesWithItsPoll(t *testing.T) {
	const partitions = 8
	n := start(t, vfs.NewMem(), nil)
	producer, consumer := n.dial(), n.dial()
	topic := producer.create(partitions, nil)
	session := consumer.openSession(fetchOf(topic, make([]int64, partitions)...))
	session.MaxWaitMillis = forever
	for i := range int32(200) {
		if i%50 == 0 {
			consumer = n.dial() // a session outlives its connection
		}
		consumer.sendNext(session)
		producer.produceTo(topic, i%partitions)
		got, offset := consumer.news(session), int64(i/partitions)
		if len(got) != 1 || got[0].Partition != i%partitions || batchtest.Decode(got[0].RecordBatches)[0].FirstOffset != offset {
			t.Fatalf("poll %d gave %+v", i, got)
		}
		session.Topics = fetchOf(topic, offset+1).Topics
		session.Topics[0].Partitions[0].Partition = i % partitions
	}
}

func TestSessionRotatesPartitionsUnderAByteLimit(t *testing.T) {
	c := start(t, vfs.NewMem(), nil).dial()
	topic := c.create(3, nil)
	session := c.openSession(fetchOf(topic, 0, 0, 0))
	session.MaxBytes = 1
	for partition := range int32(3) {
		c.produceTo(topic, partition)
	}
	var served []int32
	for range 6 {
		c.sendNext(session)
		for _, p := range c.news(session) {
			if len(p.RecordBatches) > 0 {
				served = append(served, p.Partition)
			}
		}
	}
	if !slices.Equal(served, []int32{0, 1, 2, 0, 1, 2}) {
		t.Errorf("served %v", served)
	}
}

func TestSessionFollowsANameButNotAnIDToANewTopic(t *testing.T) {
	for version, gone := range map[int16]error{12: kerr.UnknownTopicOrPartition, 18: kerr.UnknownTopicID} {
		n := start(t, vfs.NewMem(), nil)
		admin, consumer := n.dial(), n.dial()
		topic := admin.create(1, nil)
		full := fetchOf(topic, 0)
		full.Version, full.Topics[0].TopicID = version, admin.metadata(topic, false).TopicID
		session := consumer.openSession(full)
		session.MaxWaitMillis = forever
		consumer.sendNext(session)
		wantCode(t, "deletion", admin.deleteTopic(kmsg.DeleteTopicsRequestTopic{Topic: &topic}), nil)
		wantCode(t, "poll of a deleted topic", consumer.news(session)[0].ErrorCode, gone)

		wantCode(t, "creation", admin.tryCreate(topicOf(topic, 1, nil))[0].ErrorCode, nil)
		consumer.sendNext(session)
		admin.produceTo(topic, 0)
		if got := consumer.news(session)[0]; (len(got.RecordBatches) > 0) != (version == 12) {
			t.Errorf("version %d gave %+v for a new topic of the same name", version, got)
		}
	}
}

func TestFullCacheStillAnswersWithoutASession(t *testing.T) {
	c := start(t, vfs.NewMem(), configs{"max.incremental.fetch.session.cache.slots": "1"}).dial()
	topic := c.create(2, nil)
	small := c.openSession(fetchOf(topic, 0))
	another := fetchOf(topic, 0)
	another.SessionEpoch = 0
	if got := ask[*kmsg.FetchResponse](c, another); got.SessionID != 0 || len(got.Topics) != 1 {
		t.Errorf("got %+v", got)
	}
	c.openSession(fetchOf(topic, 0, 0))
	small.SessionEpoch++
	wantCode(t, "the smaller session", ask[*kmsg.FetchResponse](c, small).ErrorCode, kerr.FetchSessionIDNotFound)
}

// sessionRepeater is repeater for a session of version 12, whose epoch it counts up in the frame.
func (c *client) sessionRepeater(session *kmsg.FetchRequest) func() {
	header := len(frame(session, 0)) - len(session.AppendTo(nil))
	const bytesBeforeEpoch = 21
	frames := frame(session, 0)
	epoch, exchange := frames[header+bytesBeforeEpoch:], c.exchanger(frames, 1)
	return func() {
		session.SessionEpoch++
		binary.BigEndian.PutUint32(epoch, uint32(session.SessionEpoch))
		exchange()
	}
}

func TestIdleSessionAllocatesNothing(t *testing.T) {
	c := start(t, vfs.NewMem(), nil).dial()
	session := c.openSession(fetchOf(c.create(2, nil), 0, 0))
	if allocs := testing.AllocsPerRun(200, c.sessionRepeater(session)); allocs > 0 {
		t.Errorf("%v allocations", allocs)
	}
	if c.sendNext(session); len(c.news(session)) > 0 {
		t.Error("an idle session has news")
	}
}

func BenchmarkPollOfTenThousandIdlePartitions(b *testing.B) {
	c := start(b, realDisk(b), nil).dial()
	full := fetchOf(c.create(10_000, nil), make([]int64, 10_000)...)
	sessionless := c.repeater(full, 1)
	session := c.openSession(full)
	for _, kind := range []struct {
		name string
		poll func()
	}{{"session=false", sessionless}, {"session=true", c.sessionRepeater(session)}} {
		b.Run(kind.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				kind.poll()
			}
		})
	}
	// A session that had been refusing its polls would refuse this one.
	c.sendNext(session)
	c.news(session)
}
