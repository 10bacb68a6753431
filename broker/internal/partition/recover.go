package partition

import (
	"fmt"
	"path"

	"golang.org/x/sync/errgroup"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/seglog"
	"github.com/brokerlab/brokerlab/broker/internal/settings"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// Open recovers this node's replicas of the given topics, and removes any other
// logs, which are of topics since deleted. So the topics must be up to date.
func Open(topics []*controller.Topic, options Options) (*Set, error) {
	s := &Set{
		options:        options,
		inspector:      batch.NewInspector(batch.MaxInflatedBytes),
		syncSlots:      make(chan struct{}, maxConcurrentSyncs),
		tidySlots:      make(chan struct{}, maxConcurrentTidies),
		closing:        make(chan struct{}),
		decisionWanted: make(chan struct{}, 1),
		moved:          func(*Partition, int32) {},
		byName:         map[string]*heldTopic{},
		byID:           map[controller.TopicID]*heldTopic{},
	}
	err := s.recover(topics)
	if err == nil {
		err = s.restoreWatermarks()
	}
	if err != nil {
		_ = s.Close()
		return nil, err
	}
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
	var recoveries errgroup.Group
	recoveries.SetLimit(maxConcurrentSyncs)
	for _, topic := range topics {
		for _, p := range s.hold(topic).appendReplicas(nil) {
			if unclaimed[p.dir()] {
				delete(unclaimed, p.dir())
				recoveries.Go(func() error {
					if err := p.recover(); err != nil {
						return fmt.Errorf("recovering partition %d of topic %q: %w", p.ID.Index, topic.Name, err)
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

func (p *Partition) recover() error {
	log, err := seglog.Open(p.dir(), p.logOptions(), p.set.nowMillis())
	if err != nil {
		return err
	}
	p.log = log
	// What a killed process wrote is still owed the sync that the topic asks for.
	if p.config().FlushMessages != settings.Never || p.config().FlushMillis != settings.Never {
		return log.Sync()
	}
	return nil
}
