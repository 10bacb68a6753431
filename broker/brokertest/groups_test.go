package brokertest

import (
	"context"
	"maps"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestAGroupIsAwaitedAndItsOffsetsOutliveItsCoordinator(t *testing.T) {
	f := newFixture(t)
	f.write("one")
	brief, cancel := context.WithTimeout(f.ctx, moment)
	defer cancel()
	wantError(t, f.AwaitGroup(brief, "billing", 1), `group "billing" to be stable with 1 members`)

	member := f.client(kgo.ConsumerGroup("billing"), kgo.ConsumeTopics(topic), kgo.DisableAutoCommit())
	must(t, f.AwaitGroup(f.ctx, "billing", 1))
	if offsets, err := f.Committed(f.ctx, "billing"); err != nil || len(offsets) != 0 {
		t.Fatalf("before any commit: %v and %v", offsets, err)
	}
	must(t, member.CommitRecords(f.ctx, member.PollFetches(f.ctx).Records()...))
	member.Close()
	must(t, f.AwaitGroup(f.ctx, "billing", 0))

	first, err := f.Coordinator(f.ctx, "billing")
	must(t, err)
	f.do(f.Kill, first)
	if second, err := f.Coordinator(f.ctx, "billing"); err != nil || second == first {
		t.Fatalf("after node %s was killed, the coordinator is %s, with %v", first, second, err)
	}
	if offsets, err := f.Committed(f.ctx, "billing"); err != nil || !maps.Equal(offsets, map[TopicPartition]int64{{topic, 0}: 1}) {
		t.Fatalf("got %v and %v", offsets, err)
	}
}

func TestADroppedReplyMakesADuplicateUnlessTheProducerIsIdempotent(t *testing.T) {
	f := newFixture(t)
	_, err := f.DropReply(f.ctx, "Publish")
	wantError(t, err, `no request "Publish"`)
	for value, options := range map[string][]kgo.Opt{"once": nil, "twice": {kgo.DisableIdempotentWrite()}} {
		dropped, err := f.DropReply(f.ctx, "produce")
		must(t, err)
		f.write(value, options...)
		<-dropped
	}
	f.write("whole", kgo.DisableIdempotentWrite())
	if got := slices.Sorted(slices.Values(f.log())); !slices.Equal(got, []string{"once", "twice", "twice", "whole"}) {
		t.Errorf("the log holds %q", got)
	}
}

func TestFramesAreFoundHoweverTheyAreCut(t *testing.T) {
	stream := []byte{0, 0, 0, 6, 0, 0, 0, 1, 9, 9, 0, 0, 0, 4, 0, 0, 0, 2, 0, 0, 0, 5, 0, 0, 0, 3, 9}
	for size := 1; size <= len(stream); size++ {
		f, ids := frames{headerBytes: replyHeaderBytes}, []byte{}
		for part := range slices.Chunk(stream, size) {
			f.scan(part, func(header []byte) bool { ids = append(ids, header[7]); return true })
		}
		if !slices.Equal(ids, []byte{1, 2, 3}) {
			t.Errorf("in parts of %d: %v", size, ids)
		}
	}
}
