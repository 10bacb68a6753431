package linearizability

import (
	"cmp"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/linearizability/internal/model"
)

// register is the committed offset of one group and partition.
type register struct {
	values []*value
	// fetches is in order of their start.
	fetches []*recorded
	byName  map[valueName][]*value
}

// valueName is how a fetch knows a commit. One without a tag knows only the offset.
type valueName struct {
	offset int64
	tag    uint64
}

// value is one commit, with the fetches that returned it.
type value struct {
	// commit is nil for what the register held to begin with.
	commit *recorded
	txn    *txn
	offset int64
	failed bool
	// span ends never for a commit that may or may not take effect.
	span    model.Span
	fetches []*recorded
	// The value was in place by storedBy, and still so at or after heldUntil.
	storedBy, heldUntil time.Duration
	stale               bool
}

// beforeAll is earlier than any event.
const beforeAll = -time.Microsecond

func newRegister(events []recorded, txns *transactions) *register {
	r := &register{byName: map[valueName][]*value{}}
	firstCommit, untagged := never, false
	for i := range events {
		if e := &events[i]; e.Kind == history.OffsetFetch {
			r.fetches = append(r.fetches, e)
			untagged = untagged || (e.Tag == 0 && e.Pos.Offset != history.NoOffset)
		} else {
			firstCommit = min(firstCommit, e.Began)
		}
	}
	slices.SortStableFunc(r.fetches, func(a, b *recorded) int { return cmp.Compare(a.Began, b.Began) })

	r.add(&value{offset: history.NoOffset, span: model.Span{From: beforeAll, To: beforeAll}}, 0, true)
	if first := r.fetches[0]; first.At < firstCommit && first.Pos.Offset != history.NoOffset {
		// The group is older than the history.
		r.add(&value{offset: first.Pos.Offset, span: model.Span{From: min(0, first.At), To: first.At}}, first.Tag, untagged)
	}
	for i := range events {
		if e := &events[i]; e.Kind == history.OffsetCommit {
			r.add(newValue(e, txns), e.Tag, untagged)
		}
	}
	return r
}

func newValue(commit *recorded, txns *transactions) *value {
	v := &value{commit: commit, offset: commit.Pos.Offset, span: model.Span{From: commit.Began, To: commit.At}}
	if commit.Txn != 0 {
		// It is in place when its transaction is known to have committed.
		v.txn = txns.get(commit.Txn)
		v.failed = v.txn.outcome == history.Rejected
		if v.span.To = v.txn.seenAt; v.txn.outcome == history.OK {
			v.span.To = v.txn.okAt
		}
		v.span.To = max(v.span.To, commit.At)
	}
	if commit.Outcome != history.OK {
		v.span.To, v.failed = never, v.failed || commit.Outcome == history.Rejected
	}
	return v
}

func (r *register) add(v *value, tag uint64, untagged bool) {
	v.storedBy, v.heldUntil = v.span.To, v.span.From
	r.values = append(r.values, v)
	if tag != 0 {
		r.byName[valueName{v.offset, tag}] = append(r.byName[valueName{v.offset, tag}], v)
	}
	if untagged {
		r.byName[valueName{v.offset, 0}] = append(r.byName[valueName{v.offset, 0}], v)
	}
}

func (r *register) matching(fetch *recorded) []*value {
	return r.byName[valueName{fetch.Pos.Offset, fetch.Tag}]
}

// sources returns the commits that a fetch can have returned.
func (r *register) sources(fetch *recorded) (sources []*value) {
	for _, v := range r.matching(fetch) {
		if !v.failed && v.span.From <= fetch.At {
			sources = append(sources, v)
		}
	}
	return sources
}

// replaced returns the last of the sources, if another commit fell wholly between it and the fetch.
func (r *register) replaced(sources []*value, fetch *recorded) *value {
	last := slices.MaxFunc(sources, func(a, b *value) int { return cmp.Compare(a.span.To, b.span.To) })
	if slices.ContainsFunc(r.values, func(v *value) bool { return !v.failed && v.span.From > last.span.To && v.span.To < fetch.Began }) {
		return last
	}
	return nil
}

// observe takes fetches in order of their start.
func (v *value) observe(fetch *recorded) {
	v.fetches = append(v.fetches, fetch)
	v.storedBy, v.heldUntil = min(v.storedBy, fetch.At), max(v.heldUntil, fetch.Began)
}

// effective returns the values that are known to have been stored, in the order
// in which that became known. One in doubt that nobody saw may never have been.
func (r *register) effective() []*value {
	values := slices.DeleteFunc(slices.Clone(r.values), func(v *value) bool { return v.failed || v.storedBy == never })
	slices.SortStableFunc(values, func(a, b *value) int { return cmp.Compare(a.storedBy, b.storedBy) })
	return values
}
