package loadgen

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/envelope"
	"github.com/brokerlab/brokerlab/internal/shape"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// Each value starts with a stamp, little-endian: a CRC-32C of the rest of the
// value and then the key, the run's tag, the message's id, and when it was due.
const (
	tagAt      = 4
	idAt       = 8
	dueAt      = 16
	stampBytes = 24

	keyPrefix   = "key-"
	maxKeyBytes = len(keyPrefix) + 10

	// poolBytes is beyond a batch and any codec's window, so that repeats in the
	// pool do not flatter compression.
	poolBytes = 16 << 20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// payloads makes and recognises the messages of one run.
type payloads struct {
	// tag tells this run's messages from those of another with the same seed.
	tag       uint32
	sizes     shape.Span
	bodyBytes int
	bodies    uint64
	pool      []byte
	// shared means that a destination may hold other messages than these.
	shared bool
	// inputs is nil without a service, whose messages have no stamp.
	inputs *inputs
}

// newPayloads makes every body beforehand, since random bytes cost more than sending them.
func newPayloads(w Workload, tag uint32) *payloads {
	p := &payloads{tag: tag, sizes: w.sizeSpan(), bodyBytes: w.SizeBytes - stampBytes, bodies: 1, shared: w.isShared()}
	var seed [32]byte
	binary.LittleEndian.PutUint64(seed[:], w.Seed)
	source := rand.NewChaCha8(seed) // Its Read never fails.
	switch {
	case w.Service != nil:
		p.inputs = &inputs{Inputs: w.Service.Inputs, ids: envelope.NewIDs(tag), used: map[int32]bool{}}
	case w.Replay != nil:
	case w.Payload != nil:
		p.pool = w.Payload[stampBytes:]
	case w.Sizes != nil:
		p.pool = make([]byte, poolBytes+p.sizes.Most)
		_, _ = source.Read(p.pool)
	default:
		p.bodies = uint64(max(1, min(poolBytes/w.SizeBytes, cmp.Or(w.PayloadPool, poolBytes))))
		p.pool = make([]byte, int(p.bodies)*p.bodyBytes)
		for i := range int(p.bodies) {
			_, _ = source.Read(p.pool[i*p.bodyBytes:][:randomBytes(w.SizeBytes, w.Compressibility)])
		}
	}
	return p
}

// randomBytes is how many follow the stamp, before the zeros.
func randomBytes(size int, compressibility float64) int {
	return max(0, size-stampBytes-int(compressibility*float64(size)))
}

// fill is for messages of one size.
func (p *payloads) fill(value, key []byte, id history.MessageID, due time.Duration) {
	body := (id.Sequence() + uint64(id.Producer())*p.bodies/MaxClients) % p.bodies
	copy(value[stampBytes:], p.pool[int(body)*p.bodyBytes:])
	p.stamp(value, key, id, due)
}

func (p *payloads) stamp(value, key []byte, id history.MessageID, due time.Duration) {
	binary.LittleEndian.PutUint32(value[tagAt:], p.tag)
	binary.LittleEndian.PutUint64(value[idAt:], uint64(id))
	binary.LittleEndian.PutUint64(value[dueAt:], uint64(due))
	seal(value, key)
}

// brokerID is for a system that drops repeats by their id. The tag keeps it from taking this for an earlier run's message.
func (p *payloads) brokerID(id history.MessageID) uint64 { return (uint64(id) + 1) ^ uint64(p.tag)<<32 }

func seal(value, key []byte) { binary.LittleEndian.PutUint32(value, checksum(value, key)) }

// restamp makes a copy of a message into a new one, which was due when the first was.
func restamp(value, key []byte, id history.MessageID) {
	binary.LittleEndian.PutUint64(value[idAt:], uint64(id))
	seal(value, key)
}

// stampOf is for a value that is known to be intact.
func stampOf(value []byte) (id history.MessageID, due time.Duration) {
	return history.MessageID(binary.LittleEndian.Uint64(value[idAt:])), time.Duration(binary.LittleEndian.Uint64(value[dueAt:]))
}

// read is the event for a delivery.
func (p *payloads) read(d *client.Delivery, v history.View, at time.Duration) history.Event {
	e := history.Event{Kind: history.Read, At: at, View: v, Pos: d.At, Outcome: history.Damaged}
	if p.inputs != nil {
		if id, key, intact := p.inputs.identify(d); intact && !d.Damaged {
			e.Msg, e.Key, e.Outcome = id, key, history.OK
		}
	} else if id, _, intact := p.identify(d.Value, d.Key); intact && !d.Damaged {
		e.Msg, e.Key, e.Outcome = id, keyNumber(d.Key), history.OK
	}
	return e
}

// identify reports false for anything but an intact message of this run.
func (p *payloads) identify(value, key []byte) (id history.MessageID, due time.Duration, intact bool) {
	if len(value) < p.sizes.Least || len(value) > p.sizes.Most ||
		binary.LittleEndian.Uint32(value[tagAt:]) != p.tag ||
		binary.LittleEndian.Uint32(value) != checksum(value, key) {
		return 0, 0, false
	}
	id, due = stampOf(value)
	return id, due, true
}

func checksum(value, key []byte) uint32 {
	sum := crc32.Checksum(value[tagAt:], castagnoli)
	if len(key) == 0 {
		return sum
	}
	return crc32.Update(sum, castagnoli, key)
}

// appendKey takes key numbers from 1.
func appendKey(buf []byte, number uint64) []byte {
	return strconv.AppendUint(append(buf, keyPrefix...), number, 10)
}

// keyNumber undoes appendKey, for a key whose checksum held. No key gives 0.
func keyNumber(key []byte) (number uint32) {
	for _, digit := range key[min(len(key), len(keyPrefix)):] {
		number = number*10 + uint32(digit-'0')
	}
	return number
}
