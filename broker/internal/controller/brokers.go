package controller

import (
	"cmp"
	"maps"
	"slices"
)

// Life is one life of a broker, from a start to the next. Whatever is said in
// the name of an earlier life is ignored, since its data may be gone.
type Life struct {
	ID    int32 `json:"id"`
	Epoch int64 `json:"epoch"`
}

// Endpoint is where clients reach a broker.
type Endpoint struct {
	Host string `json:"host"`
	Port int32  `json:"port"`
}

// Broker is a broker in its latest life.
type Broker struct {
	Life
	Endpoint
	// Fenced brokers lead nothing, are in no in-sync set, and are hidden from clients.
	Fenced bool `json:"fenced,omitempty"`
}

// Brokers returns every broker that has ever registered, by id.
func (s *State) Brokers() []Broker {
	return slices.SortedFunc(maps.Values(s.brokers), func(a, b Broker) int { return cmp.Compare(a.ID, b.ID) })
}

// Broker returns the zero Broker for an id that has never registered.
func (s *State) Broker(id int32) Broker { return s.brokers[id] }

func (s *State) live(id int32) bool {
	b, known := s.brokers[id]
	return known && !b.Fenced
}

func (s *State) current(life Life) bool { return life.Epoch > 0 && s.brokers[life.ID].Life == life }

// DecideRegister begins a broker's next life. CleanEpoch is the life at whose
// end it synced the very logs that it has now, or 0. After any other end it may
// have less than it had, and is no longer trusted to hold what was committed.
func (s *State) DecideRegister(id int32, at Endpoint, cleanEpoch int64) ([]Record, Life) {
	broker := Broker{Life: Life{id, s.brokers[id].Epoch + 1}, Endpoint: at}
	clean := s.current(Life{id, cleanEpoch})
	return s.changeBroker(broker, func(e *edit) {
		if clean {
			e.leave(id)
		} else {
			e.distrust(id)
		}
		e.Offline = without(e.Offline, id)
		e.dropReport(id)
	}), broker.Life
}

// DecideFence takes a broker that is silent, dead or stopping out of service.
func (s *State) DecideFence(life Life) []Record {
	if !s.current(life) || !s.live(life.ID) {
		return nil
	}
	broker := s.brokers[life.ID]
	broker.Fenced = true
	return s.changeBroker(broker, func(e *edit) {
		e.leave(life.ID)
		e.dropReport(life.ID)
	})
}

// DecideUnfence takes back a broker that was fenced while it went on living.
func (s *State) DecideUnfence(life Life) []Record {
	if !s.current(life) || s.live(life.ID) {
		return nil
	}
	broker := s.brokers[life.ID]
	broker.Fenced = false
	return s.changeBroker(broker, func(*edit) {})
}

// changeBroker also changes each partition of which the broker is a replica.
func (s *State) changeBroker(broker Broker, change func(*edit)) []Record {
	edits := s.newEdits()
	edits.live = func(id int32) bool { return id == broker.ID && !broker.Fenced || id != broker.ID && s.live(id) }
	for _, t := range s.Topics() {
		for i, p := range t.Partitions {
			if slices.Contains(p.Replicas, broker.ID) {
				edits.change(PartitionID{t.ID, int32(i)}, change)
			}
		}
	}
	return append([]Record{{BrokerChanged: &broker}}, edits.records...)
}
