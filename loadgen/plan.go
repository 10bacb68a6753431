package loadgen

import (
	"time"

	"github.com/brokerlab/brokerlab/internal/shape"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// share is a client's part of the roles of a workload. A role is one producer
// or one consumer of one topic. Roles run through the topics first, so that a
// share of at most Topics roles never has a topic twice.
type share struct{ first, count, total int }

func divide(roles, maxClients int) []share {
	shares := make([]share, min(roles, maxClients))
	for i := range shares {
		first, end := i*roles/len(shares), (i+1)*roles/len(shares)
		shares[i] = share{first, end - first, roles}
	}
	return shares
}

// turn places a client's nth message in the run's one sequence of sends, in
// which the roles take turns.
func (s share) turn(n uint64) (index, round uint64, role int) {
	if s.count == 1 {
		// The usual case is spared two divisions.
		return n*uint64(s.total) + uint64(s.first), n, s.first
	}
	round, role = n/uint64(s.count), s.first+int(n%uint64(s.count))
	return round*uint64(s.total) + uint64(role), round, role
}

// assignments divides the partitions among one subscription's clients.
// Consumers beyond the number of partitions would be idle, and get no client.
func assignments(w Workload) [][]history.Position {
	members := min(w.Consumers, w.Partitions)
	var all [][]history.Position
	for _, s := range divide(w.Topics*members, MaxClients/w.Subscriptions) {
		var from []history.Position
		for role := s.first; role < s.first+s.count; role++ {
			for p := role / w.Topics; p < w.Partitions; p += members {
				from = append(from, history.Position{Topic: int32(role % w.Topics), Partition: int32(p)})
			}
		}
		all = append(all, from)
	}
	return all
}

// schedule numbers only the sends that are this machine's turns.
type schedule struct {
	whole *shape.Schedule
	turns Turns
}

func (s *schedule) Due(index uint64) time.Duration { return s.whole.Due(s.turns.inWhole(index)) }
func (s *schedule) Before(t time.Duration) uint64  { return s.turns.among(s.whole.Before(t)) }

// schedule is for one goroutine. A flat-out load has none, and gets nil.
func (w *Workload) schedule() *schedule {
	if w.Rate == 0 {
		return nil
	}
	return &schedule{shape.NewSchedule(w.Pace, w.Rate, w.Warmup, w.Duration, w.Seed), w.Turns}
}

// blame splits a sender's lateness between the broker and the generator. All
// the time spent waiting for the broker to make room, since the sender was
// last on schedule, is the broker's. The rest is the generator's own lag.
type blame struct{ blocked time.Duration }

func (b *blame) onSchedule()                             { b.blocked = 0 }
func (b *blame) waited(d time.Duration)                  { b.blocked += d }
func (b *blame) ownLag(late time.Duration) time.Duration { return max(0, late-b.blocked) }
