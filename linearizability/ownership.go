package linearizability

import (
	"cmp"
	"maps"
	"slices"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// ownership checks that a group gives each partition to one consumer at a time,
// and takes commits only from that one.
type ownership struct {
	txns  *transactions
	found *findings
	// grants holds each partition's assignments, by generation once settled.
	grants map[viewPartition][]recorded
}

func newOwnership(txns *transactions, found *findings) *ownership {
	return &ownership{txns: txns, found: found, grants: map[viewPartition][]recorded{}}
}

func (o *ownership) assign(process uint32, e *history.Event) {
	if e.Generation > 0 {
		o.found.checking(TwoOwners, ZombieCommit)
		o.grants[viewPartitionOf(e)] = append(o.grants[viewPartitionOf(e)], recorded{*e, process})
	}
}

func (o *ownership) settle() {
	for _, key := range slices.SortedFunc(maps.Keys(o.grants), viewPartition.compare) {
		grants := o.grants[key]
		slices.SortFunc(grants, func(a, b recorded) int {
			return cmp.Or(cmp.Compare(a.Generation, b.Generation), cmp.Compare(a.process, b.process))
		})
		for i := 1; i < len(grants); i++ {
			if a, b := grants[i-1], grants[i]; a.Generation == b.Generation && a.process != b.process {
				o.found.addWhen(TwoOwners, exposure{seen: max(a.At, b.At)}, func() occurrence {
					return occurrence{events: []recorded{a, b}, text: o.found.say("In generation %d of %v, both %v and %v were assigned %v.",
						a.Generation, a.View, processID(a.process), processID(b.process), key.partition)}
				})
			}
		}
	}
}

// commit blames a commit only if its partition had already gone to another
// consumer: one that keeps a partition may commit across a rebalance.
func (o *ownership) commit(process uint32, e *history.Event) {
	if e.Outcome != history.OK || e.Generation < 1 || (e.Txn != 0 && !o.txns.get(e.Txn).committed()) {
		return
	}
	grants := o.grants[viewPartitionOf(e)]
	later, _ := slices.BinarySearchFunc(grants, int64(e.Generation)+1, func(g recorded, generation int64) int {
		return cmp.Compare(int64(g.Generation), generation)
	})
	owner := process
	if later > 0 {
		owner = grants[later-1].process
	}
	for i := later; i < len(grants); i++ {
		if grant := &grants[i]; grant.At < e.Began && grant.process != owner {
			o.found.addWhen(ZombieCommit, exposure{seen: e.At}, func() occurrence {
				return occurrence{events: []recorded{*grant, {*e, process}}, text: o.found.say(
					"A commit of %v from generation %d of %v succeeded, though generation %d had given that partition to %v.",
					e.Pos, e.Generation, e.View, grant.Generation, processID(grant.process))}
			})
			return
		}
	}
}
