package loadgen

import (
	"bytes"
	"math"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

func TestAnyChangeToAMessageIsNoticed(t *testing.T) {
	p := newPayloads(Workload{SizeBytes: 100}, 7)
	id, key, value := history.NewMessageID(3, 99), appendKey(nil, 1234), make([]byte, 100)
	p.fill(value, key, id, time.Minute)
	if gotID, due, intact := p.identify(value, key); gotID != id || due != time.Minute || !intact || keyNumber(key) != 1234 {
		t.Fatalf("read back as %v, due %v, intact %v, key %d", gotID, due, intact, keyNumber(key))
	}
	for _, part := range [][]byte{value, key} {
		for bit := range 8 * len(part) {
			part[bit/8] ^= 1 << (bit % 8)
			if _, _, intact := p.identify(value, key); intact {
				t.Fatalf("flipping bit %d of %d bytes went unnoticed", bit, len(part))
			}
			part[bit/8] ^= 1 << (bit % 8)
		}
	}
	for name, m := range map[string][2][]byte{"no key": {value, nil}, "cut short": {value[:99], key}, "empty": {nil, key}} {
		if _, _, intact := p.identify(m[0], m[1]); intact {
			t.Errorf("%s went unnoticed", name)
		}
	}
	if _, _, intact := newPayloads(Workload{SizeBytes: 100}, 8).identify(value, key); intact {
		t.Error("another run took the message for its own")
	}
}

func batchOf(w Workload) []byte {
	p, batch := newPayloads(w, 1), make([]byte, 4096*w.SizeBytes)
	for i := range 4096 {
		p.fill(batch[i*w.SizeBytes:][:w.SizeBytes], nil, history.MessageID(i), time.Duration(i))
	}
	return batch
}

func TestPayloadsCompressAsAskedAndFollowTheSeed(t *testing.T) {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	if err != nil {
		t.Fatal(err)
	}
	for _, share := range []float64{0, 0.5, 0.9, 1} {
		batch := batchOf(Workload{SizeBytes: 1024, Compressibility: share})
		if ratio := float64(len(encoder.EncodeAll(batch, nil))) / float64(len(batch)); math.Abs(ratio-(1-share)) > 0.03 {
			t.Errorf("compressibility %v compresses to %.3f", share, ratio)
		}
	}
	one, two := Workload{SizeBytes: 100, Seed: 1}, Workload{SizeBytes: 100, Seed: 2}
	if first := batchOf(one); !bytes.Equal(first, batchOf(one)) || bytes.Equal(first, batchOf(two)) {
		t.Error("the payloads do not follow the seed")
	}
}

func TestAGivenPayloadIsSentBehindTheStamp(t *testing.T) {
	file := bytes.Repeat([]byte("0123456789"), 10)
	if got := batchOf(Workload{SizeBytes: 100, Payload: file})[100:200]; !bytes.Equal(got[stampBytes:], file[stampBytes:]) {
		t.Errorf("sent %q", got)
	}
}
