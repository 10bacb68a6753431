package partition

import (
	"fmt"
	"log/slog"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"golang.org/x/sync/errgroup"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/seglog"
	"github.com/brokerlab/brokerlab/broker/internal/settings"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// Each of these occupies a thread and a descriptor. Syncs run many at a time
// because a file system can commit them together.
const (
	maxConcurrentSyncs  = 32
	maxConcurrentTidies = 4
)

// Options are what the partitions need from their node.
type Options struct {
	NodeID int32
	// Dir is an existing directory that holds nothing but the logs.
	Dir string
	// WatermarksName is the file that keeps high watermarks across a restart.
	WatermarksName string
	Files          *vfs.Pool
	Settings       *settings.Node
	Logger         *slog.Logger
	Wall           func() time.Time
	// OutOfRoom, if set, is called when a full disk has taken a log out of service.
	OutOfRoom func()
}

// Set holds a node's replicas and keeps them in step with the metadata.
type Set struct {
	options    Options
	inspector  *batch.Inspector
	syncSlots  chan struct{}
	tidySlots  chan struct{}
	closing    chan struct{}
	background sync.WaitGroup
	cleanEpoch int64
	// decisionWanted gets a signal when Requests may have something new.
	decisionWanted chan struct{}

	// Set by Begin.
	self  controller.Life
	moved func(p *Partition, leader int32)

	// liveLives has the life of each broker that is not fenced.
	liveLives atomic.Pointer[[]controller.Life]

	mu     sync.RWMutex // never held while a partition's is taken
	byName map[string]*heldTopic
	byID   map[controller.TopicID]*heldTopic
}

type heldTopic struct {
	name   string
	config atomic.Pointer[settings.Topic]
	// overrides are the topic's own configs, from which config was resolved. Only Observe uses them.
	overrides map[string]string
	// unservable means that this node does not understand the configs that it first met.
	unservable bool
	// partitions has nil for those that have no replica here. It is replaced under the set's mu.
	partitions []*Partition
	// applied is the metadata that the partitions have been given. Only Observe uses it.
	applied *controller.Topic
}

// Begin starts a life of the node. Replicas take their roles at the next
// Observe. Moved is called, and must not block, whenever the answer of a
// replica's Position for that leader may have changed.
func (s *Set) Begin(self controller.Life, moved func(p *Partition, leader int32)) {
	s.self = self
	s.moved = func(p *Partition, leader int32) {
		if leader != controller.NoLeader && leader != self.ID {
			moved(p, leader)
		}
	}
	s.background.Go(s.tidyPeriodically)
	s.background.Go(s.compactPeriodically)
	s.background.Go(s.scrubPeriodically)
	s.background.Go(s.saveWatermarksPeriodically)
}

// Observe follows the metadata, one call at a time. It does no I/O.
func (s *Set) Observe(state *controller.State) {
	var lives []controller.Life
	for _, b := range state.Brokers() {
		if !b.Fenced {
			lives = append(lives, b.Life)
		}
	}
	if before := s.liveLives.Swap(&lives); before == nil || !slices.Equal(*before, lives) {
		// A broker that was fenced could not report its logs.
		defer s.wantDecision()
	}
	// Deletions come first, since a new topic may have the name of an old one.
	for id, held := range s.byID {
		if state.TopicByID(id) == nil {
			s.remove(id, held)
		}
	}
	for topic := range state.AllTopics() {
		held := s.byID[topic.ID]
		if held == nil {
			held = s.hold(topic)
		}
		if held.applied == topic {
			continue
		}
		s.reconfigure(held, topic)
		s.grow(held, topic)
		for i, p := range held.partitions {
			if p != nil && differs(held.applied, topic, i) {
				p.assume(topic.Partitions[i], topic.Quorum())
			}
		}
		held.applied = topic
	}
}

func differs(before, after *controller.Topic, partition int) bool {
	return before == nil || partition >= len(before.Partitions) || before.Quorum() != after.Quorum() ||
		before.Partitions[partition].Version != after.Partitions[partition].Version
}

func (s *Set) live(life controller.Life) bool { return slices.Contains(*s.liveLives.Load(), life) }

// hold does no I/O: a log gets its files when it is first written to.
func (s *Set) hold(topic *controller.Topic) *heldTopic {
	config, err := s.options.Settings.ForTopic(topic.Configs)
	if err != nil {
		s.options.Logger.Error("cannot serve a topic", "topic", topic.Name, "cause", err)
	}
	held := &heldTopic{name: topic.Name, overrides: topic.Configs, unservable: err != nil}
	held.config.Store(&config)
	s.grow(held, topic)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byName[topic.Name], s.byID[topic.ID] = held, held
	return held
}

// grow adds the partitions that the topic has beyond those held.
func (s *Set) grow(held *heldTopic, topic *controller.Topic) {
	if len(held.partitions) == len(topic.Partitions) {
		return
	}
	partitions := make([]*Partition, len(topic.Partitions))
	for i := copy(partitions, held.partitions); i < len(partitions); i++ {
		if slices.Contains(topic.Partitions[i].Replicas, s.options.NodeID) {
			p := &Partition{ID: controller.PartitionID{Topic: topic.ID, Index: int32(i)}, set: s, topicConfig: &held.config}
			p.role.Store(noRole)
			p.log, partitions[i] = seglog.New(p.dir(), p.logOptions()), p
			if held.unservable {
				p.retire(kerr.KafkaStorageError)
			}
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	held.partitions = partitions
}

func (s *Set) remove(id controller.TopicID, held *heldTopic) {
	s.mu.Lock()
	delete(s.byName, held.name)
	delete(s.byID, id)
	s.mu.Unlock()
	replicas := held.appendReplicas(nil)
	for _, p := range replicas {
		p.retire(kerr.UnknownTopicOrPartition)
	}
	s.background.Go(func() {
		for _, p := range replicas {
			p.log.Destroy()
		}
	})
}

// dir is made of the topic's id, so that no name from a client reaches the file system.
func (p *Partition) dir() string {
	return path.Join(p.set.options.Dir, fmt.Sprintf("%s-%d", p.ID.Topic, p.ID.Index))
}

func (p *Partition) logOptions() seglog.Options {
	return seglog.Options{
		Files: p.set.options.Files, Logger: p.set.options.Logger,
		SegmentBytes: p.config().SegmentBytes, SegmentMillis: p.config().SegmentMillis,
	}
}

func (s *Set) nowMillis() int64 { return s.options.Wall().UnixMilli() }

// Get returns a replica by its topic's name and its number.
func (s *Set) Get(topic string, partition int32) (*Partition, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.byName[topic].get(partition)
}

// ByID returns nil if there is no such replica here.
func (s *Set) ByID(id controller.PartitionID) *Partition {
	s.mu.RLock()
	defer s.mu.RUnlock()
	p, _ := s.byID[id.Topic].get(id.Index)
	return p
}

func (t *heldTopic) get(partition int32) (*Partition, error) {
	switch {
	case t == nil || partition < 0 || int(partition) >= len(t.partitions):
		return nil, kerr.UnknownTopicOrPartition
	case t.partitions[partition] == nil:
		return nil, kerr.NotLeaderForPartition
	}
	return t.partitions[partition], nil
}

func (t *heldTopic) appendReplicas(all []*Partition) []*Partition {
	for _, p := range t.partitions {
		if p != nil {
			all = append(all, p)
		}
	}
	return all
}

// All returns every replica on this node.
func (s *Set) All() []*Partition {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var all []*Partition
	for _, held := range s.byID {
		all = held.appendReplicas(all)
	}
	return all
}

// Close syncs and closes every log, and returns the first failure. No Observe may come after it.
func (s *Set) Close() error {
	close(s.closing)
	all := s.All()
	for _, p := range all {
		p.retire(kerr.NotLeaderForPartition)
	}
	s.background.Wait()
	var closes errgroup.Group
	closes.SetLimit(maxConcurrentSyncs)
	for _, p := range all {
		closes.Go(p.log.Close)
	}
	if err := closes.Wait(); err != nil || s.self.Epoch == 0 {
		return err
	}
	return s.saveWatermarks(s.self.Epoch)
}

// rest reports false if the set closed meanwhile.
func (s *Set) rest(d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-s.closing:
		return false
	case <-timer.C:
		return true
	}
}

// every calls work at intervals until the set closes.
func (s *Set) every(interval time.Duration, work func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-s.closing:
			return
		case <-ticker.C:
			work()
		}
	}
}
