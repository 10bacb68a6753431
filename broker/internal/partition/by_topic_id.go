package partition

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
)

// GetByTopicID is Get for a client that names topics by id. It also returns the topic's name.
func (s *Set) GetByTopicID(topic controller.TopicID, partition int32) (_ *Partition, name string, _ error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	held := s.byID[topic]
	if held == nil {
		return nil, "", kerr.UnknownTopicID
	}
	p, err := held.get(partition)
	return p, held.name, err
}
