package scenario

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"net"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker"
)

// tampering says how a proxy makes an honest broker misbehave. The proxy calls
// one function at a time.
type tampering struct {
	// records may change the records of a batch on its way in.
	records func([]kmsg.Record) []kmsg.Record
	// reply may change a reply in place, or return false to cut the connection instead.
	reply func(key kmsg.Key, frame []byte) bool
}

type proxy struct {
	tampering
	t  *testing.T
	mu sync.Mutex
}

// tamperedBroker starts a reference broker that is reached only through a proxy.
func tamperedBroker(t *testing.T, tamper tampering) (url string) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	b, err := broker.Start(t.Context(), broker.Config{Listen: "127.0.0.1:0", Advertise: listener.Addr().String(), DataDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	p := &proxy{tampering: tamper, t: t}
	var serving sync.WaitGroup
	serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			serving.Go(func() { p.serve(conn, b.Addr()) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		if err := b.Close(); err != nil {
			t.Error(err)
		}
		serving.Wait()
	})
	return "kafka://" + listener.Addr().String()
}

func (p *proxy) serve(client net.Conn, address string) {
	server, err := net.Dial("tcp", address)
	if err != nil {
		_ = client.Close()
		return
	}
	var keys sync.Map
	pump := func(from, to net.Conn, edit func([]byte) []byte) {
		defer func() { _, _ = from.Close(), to.Close() }()
		for {
			var size uint32
			if binary.Read(from, binary.BigEndian, &size) != nil {
				return
			}
			frame := make([]byte, size)
			if _, err := io.ReadFull(from, frame); err != nil {
				return
			}
			p.mu.Lock()
			frame = edit(frame)
			p.mu.Unlock()
			if frame == nil {
				return
			}
			if _, err := to.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...)); err != nil {
				return
			}
		}
	}
	var replies sync.WaitGroup
	defer replies.Wait()
	replies.Go(func() {
		pump(server, client, func(frame []byte) []byte {
			if key, _ := keys.LoadAndDelete(string(frame[:4])); p.reply != nil && !p.reply(key.(kmsg.Key), frame) {
				return nil
			}
			return frame
		})
	})
	pump(client, server, func(frame []byte) []byte {
		key := kmsg.Key(binary.BigEndian.Uint16(frame))
		keys.Store(string(frame[4:8]), key)
		if key == kmsg.Produce && p.records != nil {
			return p.editProduce(frame)
		}
		return frame
	})
}

func (p *proxy) editProduce(frame []byte) []byte {
	request := kmsg.ProduceRequest{Version: int16(binary.BigEndian.Uint16(frame[2:]))}
	bodyAt := 10 + int(binary.BigEndian.Uint16(frame[8:]))
	if request.IsFlexible() {
		bodyAt++
	}
	if err := request.ReadFrom(frame[bodyAt:]); err != nil {
		p.t.Error(err)
		return nil
	}
	for _, topic := range request.Topics {
		for i := range topic.Partitions {
			topic.Partitions[i].Records = p.editBatch(topic.Partitions[i].Records)
		}
	}
	return request.AppendTo(frame[:bodyAt:bodyAt])
}

func (p *proxy) editBatch(raw []byte) []byte {
	var batch kmsg.RecordBatch
	if err := batch.ReadFrom(raw); err != nil {
		p.t.Error(err)
	}
	records := make([]kmsg.Record, batch.NumRecords)
	for i, rest := 0, batch.Records; i < len(records); i++ {
		length, n := binary.Varint(rest)
		if err := records[i].ReadFrom(rest[:n+int(length)]); err != nil {
			p.t.Error(err)
		}
		rest = rest[n+int(length):]
	}
	records = p.records(records)
	batch.Records, batch.NumRecords, batch.LastOffsetDelta = nil, int32(len(records)), int32(len(records)-1)
	for i, r := range records {
		r.OffsetDelta, r.Length = int32(i), 0
		r.Length = int32(len(r.AppendTo(nil)) - 1)
		batch.Records = r.AppendTo(batch.Records)
	}
	raw = batch.AppendTo(nil)
	binary.BigEndian.PutUint32(raw[8:], uint32(len(raw)-12))
	binary.BigEndian.PutUint32(raw[17:], crc32.Checksum(raw[21:], crc32.MakeTable(crc32.Castagnoli)))
	return raw
}
