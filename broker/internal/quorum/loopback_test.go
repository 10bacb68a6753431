package quorum

import (
	"context"
	"log/slog"
	"net"
	"sync"
	"testing"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/peer"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// BenchmarkFirstCommit forms a cluster on real sockets and disks, commits once on each node and closes it.
func BenchmarkFirstCommit(b *testing.B) {
	logger := slog.New(slog.DiscardHandler)
	dial := func(ctx context.Context, address string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	for b.Loop() {
		addresses, listeners := map[int32]string{}, map[int32]net.Listener{}
		for id := range int32(3) {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				b.Fatal(err)
			}
			addresses[id], listeners[id] = listener.Addr().String(), listener
		}
		var committed, closed sync.WaitGroup
		committed.Add(len(listeners))
		for id, listener := range listeners {
			dir := b.TempDir()
			closed.Go(func() {
				network := peer.Start(peer.Config{Self: id, Addresses: addresses, Listener: listener, Dial: dial, Logger: logger})
				defer func() { _ = network.Close() }()
				q, err := openAndCommit(b.Context(), dir, Config{Dir: ".", Network: network, Logger: logger})
				if err != nil {
					b.Error(err)
				}
				committed.Done()
				if committed.Wait(); q != nil {
					_ = q.Close()
				}
			})
		}
		closed.Wait()
	}
}

func openAndCommit(ctx context.Context, dir string, config Config) (q *Quorum, err error) {
	ctx, cancel := context.WithTimeout(ctx, forever)
	defer cancel()
	if config.FS, err = vfs.OpenDisk(dir); err != nil {
		return nil, err
	}
	if q, err = Open(ctx, config); err != nil {
		return nil, err
	}
	return q, q.Commit(ctx, func(s *controller.State) []controller.Record {
		records, _ := s.DecideProducerIDs()
		return records
	})
}
