package batch

import "encoding/binary"

// A marker's key is a version and a kind. Its value is a version and the coordinator's epoch.
const (
	markerKeyBytes   = 4
	markerValueBytes = 6
	abortKind        = 0
	commitKind       = 1

	// markerBytesLimit is more than any marker's batch takes.
	markerBytesLimit = 128
)

// Marker ends a producer's transaction in one partition.
type Marker struct {
	ProducerID       int64
	ProducerEpoch    int16
	CoordinatorEpoch int32
	Commit           bool
}

// Batch returns the control batch that holds the marker.
func (m Marker) Batch(nowMillis int64) Batch {
	var key [markerKeyBytes]byte
	var value [markerValueBytes]byte
	if m.Commit {
		binary.BigEndian.PutUint16(key[2:], commitKind)
	}
	binary.BigEndian.PutUint32(value[2:], uint32(m.CoordinatorEpoch))
	return build(transactionalBit|controlBit, m.ProducerID, m.ProducerEpoch, nowMillis, []Record{{Key: key[:], Value: value[:]}})
}

// Marker returns the marker in a whole batch, if it holds one.
func (b Batch) Marker() (m Marker, found bool) {
	if !b.Control() || b.Codec() != Uncompressed || b.Size() > int64(len(b)) {
		return Marker{}, false
	}
	c := cursor{data: b[HeaderBytes:b.Size()]}
	r := c.stored(b)
	if c.bad || len(r.Key) < markerKeyBytes || len(r.Value) < markerValueBytes {
		return Marker{}, false
	}
	kind := binary.BigEndian.Uint16(r.Key[2:])
	m = Marker{b.ProducerID(), b.ProducerEpoch(), int32(binary.BigEndian.Uint32(r.Value[2:])), kind == commitKind}
	return m, kind == commitKind || kind == abortKind
}
