package kafka

import (
	"slices"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// ownership turns the library's callbacks into the contract's changes.
type ownership struct {
	client.Membership
	owned partitionSet
	// forfeited is what the library still counts as the member's, though the group
	// dropped the member meanwhile. It rejoins under a new id without a word.
	forfeited partitionSet
}

func newOwnership(group string) ownership {
	return ownership{Membership: client.Membership{Group: group, Generation: -1}, owned: partitionSet{}, forfeited: partitionSet{}}
}

// ends reports whether what the member has may have had another owner by the time of this callback.
func (o *ownership) ends(c client.Change) bool { return c.Kind == client.Lost || c.Member != o.Member }

// lose comes before apply, for a callback that ends the ownership.
func (o *ownership) lose() (_ client.Change, worthTelling bool) {
	lost := o.owned.sorted()
	o.forfeited.add(lost)
	clear(o.owned)
	return client.Change{Kind: client.Lost, Membership: o.Membership, Partitions: lost}, len(lost) > 0
}

func (o *ownership) apply(c client.Change) (_ client.Change, worthTelling bool) {
	switch c.Kind {
	case client.Lost:
		clear(o.forfeited)
		return c, false
	case client.Assigned:
		o.forfeited.add(c.Partitions)
		c.Partitions = slices.DeleteFunc(o.forfeited.sorted(), o.owned.has)
		clear(o.forfeited)
		o.owned.add(c.Partitions)
	case client.Revoked:
		o.forfeited.remove(c.Partitions)
		c.Partitions = slices.DeleteFunc(setOf(c.Partitions).sorted(), func(p history.Position) bool { return !o.owned.has(p) })
		o.owned.remove(c.Partitions)
	}
	o.Membership, c.Owned = c.Membership, o.owned.sorted()
	return c, c.Kind == client.Assigned || len(c.Partitions) > 0
}
