// Package ownership owns the record of which consumer had which partition, and
// of the pauses when they changed hands. It is a state machine with no clock.
package ownership

import (
	"cmp"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/internal/result"
)

// These bound the record, however many partitions and rebalances a run has.
const (
	maxRows          = 48
	maxSubscriptions = 4
	maxTenures       = 4000
	maxRebalances    = 200
)

// Owner is one life of a consumer. One that was replaced cannot give up what its successor has.
type Owner struct {
	Consumer int
	Life     uint32
}

// Partition names a partition.
type Partition struct{ Topic, Partition int32 }

// Record takes one call at a time, over all its groups.
type Record struct {
	saved   result.Ownership
	groups  []*Group
	tenures int
	// rowsEach is a subscription's share of the rows.
	rowsEach int
	rows     map[int]int
}

// NewRecord shares the partitions that it follows in full among the first subscriptions.
func NewRecord(subscriptions int) *Record {
	return &Record{rowsEach: maxRows / min(subscriptions, maxSubscriptions), rows: map[int]int{}}
}

// Group is consumers that divide some partitions among themselves.
type Group struct {
	record       *Record
	subscription int
	holdings     map[Partition]*holding
	vacant       int
	// rebalance is nil while none is under way. touched has the partitions that it paused.
	rebalance *result.Rebalance
	touched   []*holding
	ended     bool
}

type holding struct {
	// owner is zero while there is none. since is when that last changed.
	owner Owner
	since time.Duration
	// before is the consumer that had it before the rebalance under way, if that touched it.
	before int
	// row is -1 for a partition whose tenures are not kept.
	row int
}

// NewGroup starts with no partition owned. What happens at time zero is no rebalance.
func (r *Record) NewGroup(subscription int, topics []int32, partitions int) *Group {
	g := &Group{record: r, subscription: subscription, holdings: map[Partition]*holding{}, vacant: len(topics) * partitions}
	for _, topic := range topics {
		for p := range partitions {
			h := &holding{row: -1}
			if r.rows[subscription] < r.rowsEach && subscription <= maxSubscriptions {
				r.rows[subscription]++
				h.row = len(r.saved.Partitions)
				r.saved.Partitions = append(r.saved.Partitions, result.OwnedPartition{Subscription: subscription, Topic: int(topic), Partition: p})
			} else {
				r.saved.PartitionsOmitted++
			}
			g.holdings[Partition{topic, int32(p)}] = h
		}
	}
	r.groups = append(r.groups, g)
	return g
}

// Own notes all that an owner has from now on. It takes them from whoever had them.
func (g *Group) Own(owner Owner, owned []Partition, now time.Duration) {
	if g.ended {
		return
	}
	kept := make(map[Partition]bool, len(owned))
	for _, p := range owned {
		kept[p] = true
	}
	for p, h := range g.holdings {
		switch {
		case kept[p] && h.owner != owner:
			g.vacate(h, now)
			g.notePause(h, now)
			h.owner, h.since = owner, now
			g.vacant--
		case !kept[p] && h.owner == owner:
			g.vacate(h, now)
		}
	}
	if g.vacant == 0 {
		g.conclude(now)
	}
}

func (g *Group) vacate(h *holding, now time.Duration) {
	if h.owner == (Owner{}) {
		return
	}
	if now > 0 && g.rebalance == nil {
		g.rebalance = &result.Rebalance{Subscription: g.subscription, StartS: now.Seconds()}
	}
	if now > 0 && h.before == 0 {
		h.before, g.touched = h.owner.Consumer, append(g.touched, h)
	}
	g.record.addTenure(h, now)
	h.owner, h.since = Owner{}, now
	g.vacant++
}

func (g *Group) notePause(h *holding, now time.Duration) {
	if g.rebalance != nil {
		g.rebalance.PauseUS = max(g.rebalance.PauseUS, (now - h.since).Microseconds())
	}
}

func (g *Group) conclude(now time.Duration) {
	if g.rebalance == nil {
		return
	}
	for _, h := range g.touched {
		if h.owner == (Owner{}) {
			g.notePause(h, now)
		} else if h.owner.Consumer != h.before {
			g.rebalance.Moved++
		}
		h.before = 0
	}
	g.rebalance.EndS, g.rebalance.Paused, g.rebalance.Open = now.Seconds(), len(g.touched), g.vacant > 0
	g.record.addRebalance(*g.rebalance)
	g.rebalance, g.touched = nil, nil
}

// End closes a group's record, so that its dismissal does not count as a rebalance.
func (g *Group) End(now time.Duration) {
	if g.ended {
		return
	}
	g.ended = true
	g.conclude(now)
	for _, h := range g.holdings {
		if h.owner != (Owner{}) {
			g.record.addTenure(h, now)
		}
	}
}

// addTenure goes on past the limit only with those that had begun by then.
func (r *Record) addTenure(h *holding, now time.Duration) {
	tenure := result.Tenure{Consumer: h.owner.Consumer, StartS: h.since.Seconds(), EndS: now.Seconds()}
	if cut := r.saved.CutAtS; cut > 0 {
		tenure.EndS = min(tenure.EndS, cut)
	}
	if h.row < 0 || tenure.EndS <= tenure.StartS {
		return
	}
	row := &r.saved.Partitions[h.row]
	row.Tenures = append(row.Tenures, tenure)
	if r.tenures++; r.tenures == maxTenures {
		r.saved.CutAtS = now.Seconds()
	}
}

func (r *Record) addRebalance(rebalance result.Rebalance) {
	r.saved.Rebalances = append(r.saved.Rebalances, rebalance)
	if all := r.saved.Rebalances; len(all) > maxRebalances {
		shortest := slices.Index(all, slices.MinFunc(all, func(a, b result.Rebalance) int { return cmp.Compare(a.PauseUS, b.PauseUS) }))
		r.saved.Rebalances = slices.Delete(all, shortest, shortest+1)
		r.saved.RebalancesOmitted++
	}
}

// End ends the groups that are still going, and returns the record.
func (r *Record) End(now time.Duration) *result.Ownership {
	for _, g := range r.groups {
		g.End(now)
	}
	slices.SortStableFunc(r.saved.Rebalances, func(a, b result.Rebalance) int { return cmp.Compare(a.StartS, b.StartS) })
	return &r.saved
}
