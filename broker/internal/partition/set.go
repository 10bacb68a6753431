package partition

import (
	"fmt"
	"log/slog"
	"path"
	"sync"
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
	// Dir is an existing directory that holds nothing but the logs.
	Dir      string
	Files    *vfs.Pool
	Settings *settings.Node
	Logger   *slog.Logger
	Wall     func() time.Time
}

// Set holds a node's partitions and keeps them in step with the metadata.
type Set struct {
	options    Options
	inspector  *batch.Inspector
	syncSlots  chan struct{}
	tidySlots  chan struct{}
	closing    chan struct{}
	background sync.WaitGroup

	mu     sync.RWMutex
	topics map[string][]*Partition
	names  map[controller.TopicID]string
}

// Open recovers the partitions of the given topics, and removes the logs of any
// others, which a crash in the middle of a deletion leaves behind.
func Open(topics []*controller.Topic, options Options) (*Set, error) {
	s := &Set{
		options:   options,
		inspector: batch.NewInspector(batch.MaxInflatedBytes),
		syncSlots: make(chan struct{}, maxConcurrentSyncs),
		tidySlots: make(chan struct{}, maxConcurrentTidies),
		closing:   make(chan struct{}),
		topics:    map[string][]*Partition{},
		names:     map[controller.TopicID]string{},
	}
	if err := s.recover(topics); err != nil {
		_ = s.Close()
		return nil, err
	}
	s.background.Go(s.tidyPeriodically)
	return s, nil
}

func (s *Set) recover(topics []*controller.Topic) error {
	disk := s.options.Files.FS()
	found, err := disk.List(s.options.Dir)
	if err != nil {
		return err
	}
	unclaimed := map[string]bool{}
	for _, name := range found {
		unclaimed[path.Join(s.options.Dir, name)] = true
	}
	for _, topic := range topics {
		if err := s.add(topic); err != nil {
			return err
		}
	}
	var recoveries errgroup.Group
	recoveries.SetLimit(maxConcurrentSyncs)
	for _, topic := range topics {
		for i, p := range s.topics[topic.Name] {
			if dir := s.logDir(topic.ID, i); unclaimed[dir] {
				delete(unclaimed, dir)
				recoveries.Go(func() error {
					if err := p.recover(dir); err != nil {
						return fmt.Errorf("recovering partition %d of topic %q: %w", i, topic.Name, err)
					}
					return nil
				})
			}
		}
	}
	if err := recoveries.Wait(); err != nil {
		return err
	}
	for dir := range unclaimed {
		if err := vfs.RemoveDir(disk, dir); err != nil {
			s.options.Logger.Warn("cannot remove a log that belongs to no topic", "cause", err)
		}
	}
	return nil
}

func (p *Partition) recover(dir string) error {
	log, err := seglog.Open(dir, p.set.logOptions(p.config), p.set.nowMillis())
	if err != nil {
		return err
	}
	p.log = log
	// What a killed process wrote is still owed the sync that the topic asks for.
	if p.config.FlushMessages != settings.Never || p.config.FlushMillis != settings.Never {
		err = log.Sync()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.advanceHighWatermark()
	return err
}

// logDir is made of the topic's id, so that no name from a client reaches the file system.
func (s *Set) logDir(id controller.TopicID, partition int) string {
	return path.Join(s.options.Dir, fmt.Sprintf("%s-%d", id, partition))
}

func (s *Set) logOptions(config *settings.Topic) seglog.Options {
	return seglog.Options{
		Files: s.options.Files, Logger: s.options.Logger,
		SegmentBytes: config.SegmentBytes, SegmentMillis: config.SegmentMillis,
	}
}

func (s *Set) nowMillis() int64 { return s.options.Wall().UnixMilli() }

// Apply follows a committed change to the metadata.
func (s *Set) Apply(record controller.Record) {
	switch {
	case record.TopicCreated != nil:
		if err := s.add(record.TopicCreated); err != nil {
			s.options.Logger.Error("cannot serve a new topic", "cause", err)
		}
	case record.TopicDeleted != nil:
		for _, p := range s.remove(*record.TopicDeleted) {
			p.retire(kerr.UnknownTopicOrPartition)
			p.log.Destroy()
		}
	}
}

// add does no I/O: a log gets its files when it is first written to.
func (s *Set) add(topic *controller.Topic) error {
	config, err := s.options.Settings.ForTopic(topic.Configs)
	if err != nil {
		return fmt.Errorf("topic %q: %w", topic.Name, err)
	}
	partitions := make([]*Partition, len(topic.Partitions))
	for i, assigned := range topic.Partitions {
		log := seglog.New(s.logDir(topic.ID, i), s.logOptions(&config))
		partitions[i] = &Partition{set: s, config: &config, log: log, leaderEpoch: assigned.LeaderEpoch}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.topics[topic.Name], s.names[topic.ID] = partitions, topic.Name
	return nil
}

func (s *Set) remove(id controller.TopicID) []*Partition {
	s.mu.Lock()
	defer s.mu.Unlock()
	partitions := s.topics[s.names[id]]
	delete(s.topics, s.names[id])
	delete(s.names, id)
	return partitions
}

// Get returns a partition by its topic's name and its number.
func (s *Set) Get(topic string, partition int32) (*Partition, error) {
	s.mu.RLock()
	partitions := s.topics[topic]
	s.mu.RUnlock()
	if partition < 0 || int(partition) >= len(partitions) {
		return nil, kerr.UnknownTopicOrPartition
	}
	return partitions[partition], nil
}

func (s *Set) all() []*Partition {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var all []*Partition
	for _, partitions := range s.topics {
		all = append(all, partitions...)
	}
	return all
}

// Close syncs and closes every log, and returns the first failure.
func (s *Set) Close() error {
	close(s.closing)
	all := s.all()
	for _, p := range all {
		p.retire(kerr.NotLeaderForPartition)
	}
	s.background.Wait()
	var closes errgroup.Group
	closes.SetLimit(maxConcurrentSyncs)
	for _, p := range all {
		closes.Go(p.log.Close)
	}
	return closes.Wait()
}
