package api

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/fetchsession"
	"github.com/brokerlab/brokerlab/broker/internal/partition"
	"github.com/brokerlab/brokerlab/broker/internal/wire"
)

const (
	// maxSessionPartitions bounds the memory of all sessions together, at about 400 bytes for each.
	maxSessionPartitions = 1_000_000
	sessionSweepInterval = fetchsession.IdleTimeout / 4
)

// subscription is what a fetch session remembers. Its watches stand between
// fetches, so that it knows which partitions have news without looking at any.
type subscription struct {
	roster  fetchsession.Roster[source]
	watcher *partition.Watcher
}

// source is the replica that a fetch reads, or nil until one is found.
type source struct {
	replica *partition.Partition
	watch   partition.Standing
}

type (
	fetchSession  = fetchsession.Session[*subscription]
	sessionMember = fetchsession.Member[source]
)

func unwatch(m *sessionMember) { m.Source.watch.Cancel() }

// follow has m's watch stand on the replica, which may be nil.
func (s *subscription) follow(m *sessionMember, replica *partition.Partition) {
	unwatch(m)
	if m.Source = (source{replica: replica}); replica != nil {
		m.Source.watch = s.watcher.Stand(replica, func() { s.roster.MarkDue(m) })
	}
}

// fetchSessions runs a node's cache of sessions, which outlive connections.
type fetchSessions struct {
	mu    sync.Mutex
	cache *fetchsession.Cache[*subscription] // made on first use
}

// begin applies a request to its session, which the caller has to release. It
// returns nil for a fetch that goes without one.
func (f *fetchSessions) begin(node *Service, request *wire.FetchRequest, version int16) (s *fetchSession, err error) {
	if request.SessionEpoch == fetchsession.ClosingEpoch && request.SessionID == 0 {
		return nil, nil
	}
	byTopicID, size := version >= wire.FirstTopicIDVersion, 0
	if request.SessionEpoch == fetchsession.OpeningEpoch {
		request.Forgotten = request.Forgotten[:0]
		for i := range request.Partitions {
			size += fetchsession.SizeOf(request.Partitions[i].TopicPartition)
		}
	}
	f.mu.Lock()
	if f.cache == nil {
		f.cache = fetchsession.NewCache[*subscription](int(node.Settings.FetchSessionSlots), maxSessionPartitions)
		go f.sweep(node.Running)
	}
	switch request.SessionEpoch {
	case fetchsession.ClosingEpoch:
		f.cache.Close(request.SessionID)
	case fetchsession.OpeningEpoch:
		f.cache.Close(request.SessionID)
		if s = f.cache.Open(time.Now(), rand.Int32(), size, byTopicID); s != nil {
			s.Value = &subscription{watcher: partition.NewWatcher()}
		}
	default:
		s, err = f.cache.Resume(request.SessionID, request.SessionEpoch, byTopicID)
	}
	f.unlock()
	if s != nil {
		s.Value.roster.Update(request, unwatch)
	}
	return s, err
}

func (f *fetchSessions) release(s *fetchSession) {
	f.mu.Lock()
	defer f.unlock()
	f.cache.Release(time.Now(), s, s.Value.roster.Size())
}

// unlock then ends the watches of closed sessions, which can take long.
func (f *fetchSessions) unlock() {
	freed := f.cache.TakeFreed()
	f.mu.Unlock()
	for _, s := range freed {
		for m := range s.roster.Members() {
			unwatch(m)
		}
	}
}

func (f *fetchSessions) sweep(running context.Context) {
	ticker := time.NewTicker(sessionSweepInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			f.mu.Lock()
			f.cache.Expire(time.Now())
			f.unlock()
		case <-running.Done():
			return
		}
	}
}
