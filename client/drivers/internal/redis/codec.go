package redis

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unsafe"

	"github.com/brokerlab/brokerlab/client"
)

var errGarbled = errors.New("the reply is not in the form that Redis documents")

// id is a stream entry's. In a log ms is zero, and sequence is one more than the offset.
type id struct{ ms, sequence uint64 }

func parseID(text string) (id, error) {
	first, second, _ := strings.Cut(text, "-")
	ms, msErr := strconv.ParseUint(first, 10, 64)
	sequence, err := strconv.ParseUint(second, 10, 64)
	if msErr != nil || err != nil {
		return id{}, fmt.Errorf("%w: the id %.40q", errGarbled, text)
	}
	return id{ms, sequence}, nil
}

func idAt(offset int64) id { return id{0, uint64(offset + 1)} }
func (i id) offset() int64 { return int64(i.sequence) - 1 }
func (i id) next() id      { return id{i.ms, i.sequence + 1} }
func (i id) String() string {
	return strconv.FormatUint(i.ms, 10) + "-" + strconv.FormatUint(i.sequence, 10)
}

func (i id) less(other id) bool {
	return cmp.Or(cmp.Compare(i.ms, other.ms), cmp.Compare(i.sequence, other.sequence)) < 0
}

// The fields of a stream entry.
const (
	valueField   = "v"
	keyField     = "k"
	headerPrefix = "h:"
)

func appendFields(args []any, m *client.Message) []any {
	args = append(args, valueField, m.Value)
	if m.Key != nil {
		args = append(args, keyField, m.Key)
	}
	for _, h := range m.Headers {
		args = append(args, headerPrefix+h.Key, h.Value)
	}
	return args
}

// entry is one of a stream. The library's own type for it is a map, which costs more and loses the headers' order.
type entry struct {
	id     string
	fields []any
	// earlier counts its earlier deliveries, where the reply tells.
	earlier int64
}

func entriesOf(reply any) ([]entry, error) {
	items, ok := reply.([]any)
	if !ok {
		return nil, errGarbled
	}
	entries := make([]entry, len(items))
	for i, item := range items {
		parts, _ := item.([]any)
		if len(parts) < 2 {
			return nil, errGarbled
		}
		e := &entries[i]
		e.id, _ = parts[0].(string)
		e.fields, _ = parts[1].([]any)
		if len(parts) >= 4 {
			e.earlier, _ = parts[3].(int64)
		}
	}
	return entries, nil
}

// eachStream takes apart the reply to XREAD or XREADGROUP.
func eachStream(reply any, visit func(key string, entries []entry) error) error {
	streams, _ := reply.([]any)
	for _, s := range streams {
		parts, _ := s.([]any)
		if len(parts) != 2 {
			return errGarbled
		}
		key, _ := parts[0].(string)
		entries, err := entriesOf(parts[1])
		if err == nil {
			err = visit(key, entries)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// bytesOf takes over a string of a reply, for which the library made a buffer of its own, and which
// nothing reads again. A short one is copied, since Go may keep that in read-only memory.
func bytesOf(reply string) []byte {
	if len(reply) <= 1 {
		return []byte(reply)
	}
	return unsafe.Slice(unsafe.StringData(reply), len(reply))
}

// delivery shows any field that another program wrote as a header.
func (e *entry) delivery() (d client.Delivery) {
	for i := 0; i+1 < len(e.fields); i += 2 {
		name, _ := e.fields[i].(string)
		value, _ := e.fields[i+1].(string)
		switch name {
		case valueField:
			d.Value = bytesOf(value)
		case keyField:
			d.Key = []byte(value)
		default:
			d.Headers = append(d.Headers, client.Header{Key: strings.TrimPrefix(name, headerPrefix), Value: []byte(value)})
		}
	}
	return d
}

// An element of a list, or a message on a channel, is one string. So it is packed:
// a mark, the key's length plus one, the key, the count of headers, each one's name and
// value after their lengths, and the value.
const (
	freshMark = 'f'
	// againMark is put in its place by the scripts that hand a message back.
	againMark = 'a'
)

func appendPacked(b []byte, m *client.Message) []byte {
	if b = append(b, freshMark); m.Key == nil {
		b = append(b, 0)
	} else {
		b = append(binary.AppendUvarint(b, uint64(len(m.Key))+1), m.Key...)
	}
	b = binary.AppendUvarint(b, uint64(len(m.Headers)))
	for _, h := range m.Headers {
		b = append(binary.AppendUvarint(b, uint64(len(h.Key))), h.Key...)
		b = append(binary.AppendUvarint(b, uint64(len(h.Value))), h.Value...)
	}
	return append(b, m.Value...)
}

// unpack delivers what it cannot read as a bare value, for the receiver to judge.
func unpack(packed string) (d client.Delivery) {
	whole := bytesOf(packed)
	if len(whole) == 0 || whole[0] != freshMark && whole[0] != againMark {
		return client.Delivery{Value: whole}
	}
	rest, intact := whole[1:], true
	number := func() uint64 {
		n, size := binary.Uvarint(rest)
		intact, rest = intact && size > 0, rest[max(size, 0):]
		return n
	}
	take := func(n uint64) (b []byte) {
		if intact = intact && n <= uint64(len(rest)); intact {
			b, rest = rest[:n:n], rest[n:]
		}
		return b
	}
	if n := number(); n > 0 {
		d.Key = take(n - 1)
	}
	for n := number(); n > 0 && intact; n-- {
		d.Headers = append(d.Headers, client.Header{Key: string(take(number())), Value: take(number())})
	}
	if !intact {
		return client.Delivery{Value: whole}
	}
	if d.Value = rest; whole[0] == againMark {
		d.Redeliveries = 1
	}
	return d
}
