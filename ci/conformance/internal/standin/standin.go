// Package standin owns a mock broker for testing the suite itself. It keeps no
// data, answers with empty successes, and hangs or crashes on demand.
package standin

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// State is how a Broker treats requests.
type State int

// The states. Only Start brings a broker back to Serving.
const (
	Serving State = iota
	// Hung takes connections and answers nothing.
	Hung
	// Crashed closes every connection. It keeps its port, which nothing else can then take.
	Crashed
)

// Config says how a Broker differs from one that advertises everything.
type Config struct {
	// Only, if set, are the requests advertised besides ApiVersions and Metadata.
	Only []kmsg.Key
	// Advertise, if set, makes the metadata list the broker, as broker 1. It gets the real port.
	Advertise func(port int32) int32
	// Before, if set, sees each request, and returns the state that it puts the broker in.
	Before func(kmsg.Key) State
}

// Broker is one node, named "1", that can be killed and started.
type Broker struct {
	config   Config
	listener net.Listener

	mu    sync.Mutex
	state State
	conns map[net.Conn]bool
}

// Listed is the Advertise of a broker that tells the truth.
func Listed(port int32) int32 { return port }

// New serves on a loopback port until the test ends.
func New(tb testing.TB, config Config) *Broker {
	tb.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	b := &Broker{config: config, listener: listener, conns: map[net.Conn]bool{}}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go b.serve(conn)
		}
	}()
	tb.Cleanup(func() {
		_ = listener.Close()
		b.become(Crashed)
	})
	return b
}

// Address is where the broker listens.
func (b *Broker) Address() string { return b.listener.Addr().String() }

// Nodes names the only node.
func (b *Broker) Nodes() []string { return []string{"1"} }

// Kill crashes the broker.
func (b *Broker) Kill(context.Context, string) error {
	b.become(Crashed)
	return nil
}

// Start brings back a crashed broker. Like a real process, a hung one must be killed first.
func (b *Broker) Start(context.Context, string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.state == Crashed {
		b.state = Serving
	}
	return nil
}

// become never makes the broker better, and returns its state.
func (b *Broker) become(state State) State {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.state = max(b.state, state); b.state == Crashed {
		for conn := range b.conns {
			_ = conn.Close()
		}
		clear(b.conns)
	}
	return b.state
}

func (b *Broker) serve(conn net.Conn) {
	defer func() { _ = conn.Close() }()
	b.mu.Lock()
	b.conns[conn] = true
	b.mu.Unlock()
	for {
		var header struct {
			Size         int32
			Key, Version int16
			ID           uint32
		}
		if binary.Read(conn, binary.BigEndian, &header) != nil {
			return
		}
		if _, err := io.CopyN(io.Discard, conn, int64(header.Size)-8); err != nil {
			return
		}
		state := Serving
		if b.config.Before != nil {
			state = b.config.Before(kmsg.Key(header.Key))
		}
		if b.become(state) == Serving {
			// The next read sees a broken connection too.
			_, _ = conn.Write(b.reply(kmsg.Key(header.Key), header.Version, header.ID))
		}
	}
}

func (b *Broker) reply(key kmsg.Key, version int16, id uint32) []byte {
	frame := binary.BigEndian.AppendUint32(make([]byte, 4), id)
	if response := key.Response(); response != nil {
		response.SetVersion(version)
		b.fill(response)
		if response.IsFlexible() && key != kmsg.ApiVersions {
			frame = append(frame, 0)
		}
		frame = response.AppendTo(frame)
	}
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
	return frame
}

func (b *Broker) fill(response kmsg.Response) {
	switch r := response.(type) {
	case *kmsg.ApiVersionsResponse:
		keys := append([]kmsg.Key{kmsg.ApiVersions, kmsg.Metadata}, b.config.Only...)
		if b.config.Only == nil {
			keys = nil
			for key := range kmsg.Key(kmsg.MaxKey + 1) {
				keys = append(keys, key)
			}
		}
		for _, key := range keys {
			if request := key.Request(); request != nil {
				r.ApiKeys = append(r.ApiKeys, kmsg.ApiVersionsResponseApiKey{ApiKey: key.Int16(), MaxVersion: request.MaxVersion()})
			}
		}
	case *kmsg.MetadataResponse:
		if b.config.Advertise != nil {
			port := b.config.Advertise(int32(b.listener.Addr().(*net.TCPAddr).Port))
			r.Brokers = []kmsg.MetadataResponseBroker{{NodeID: 1, Host: "127.0.0.1", Port: port}}
		}
	}
}
