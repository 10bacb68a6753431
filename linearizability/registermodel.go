package linearizability

import (
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/linearizability/internal/model"
)

// findStale decides a whole register at once. Every fetch names its commit, so
// the register is linearizable unless two values must each come before the
// other: each was stored before the other was last held.
func (c *offsetCheck) findStale(r *register, values []*value) {
	// longest[i] is, of the first i+1 values, the one that was held latest.
	longest := make([]*value, len(values))
	for i, v := range values {
		if longest[i] = v; i > 0 && longest[i-1].heldUntil > v.heldUntil {
			longest[i] = longest[i-1]
		}
		earlier := countBefore(values[:i], v.heldUntil, func(v *value) time.Duration { return v.storedBy })
		if earlier == 0 || longest[earlier-1].heldUntil <= v.storedBy {
			continue
		}
		old := longest[earlier-1]
		fetch := old.fetches[len(old.fetches)-1]
		if v.txn != nil && fetch == r.fetches[len(r.fetches)-1] {
			v.txn.offsetLost = true
		}
		if !old.stale {
			stale, when := c.leastExcusable(old, v)
			c.found.addWhen(OffsetRegression, when, func() occurrence { return c.describeStale(stale, old, v) })
			c.found.draw(OffsetRegression, c.sampler.timeout, func() *model.Window {
				return model.Register([]model.Commit{old.modelled(old.landmarks()), v.modelled(v.landmarks())})
			})
		}
		old.stale = true
	}
}

// leastExcusable returns a fetch of old that came after newer was stored: one
// that no fault explains, if there is any.
func (c *offsetCheck) leastExcusable(old, newer *value) (fetch *recorded, when exposure) {
	for _, fetch = range old.fetches {
		if fetch.Began <= newer.storedBy {
			continue
		}
		when = exposure{newer.span.From, fetch.Began, fetch.At}
		if newer.span.From <= old.storedBy {
			// The commits overlapped, so the fetches of either may be the stale ones.
			last := old.fetches[len(old.fetches)-1].At
			if n := len(newer.fetches); n > 0 {
				last = max(last, newer.fetches[n-1].At)
			}
			when = exposure{min(old.span.From, newer.span.From), old.storedBy, last}
		}
		if !c.found.excuses.explain(OffsetRegression, when) {
			break
		}
	}
	return fetch, when
}

func (c *offsetCheck) describeStale(fetch *recorded, old, newer *value) occurrence {
	o := occurrence{text: c.found.say("A fetch for %v and %v returned %s, after a commit of %s had replaced it.",
		fetch.View, partitionOf(fetch.Pos), offsetText(old.offset), offsetText(newer.offset))}
	for _, v := range []*value{old, newer} {
		if v.commit != nil {
			o.events = append(o.events, *v.commit)
		}
		if v.txn != nil {
			o.txns = append(o.txns, v.txn.id)
		}
		for _, f := range v.landmarks() {
			o.events = append(o.events, *f)
		}
	}
	o.events = append(o.events, *fetch)
	return o
}

// landmarks returns the fetches that set storedBy and heldUntil.
func (v *value) landmarks() []*recorded {
	if len(v.fetches) == 0 {
		return nil
	}
	first := max(0, slices.IndexFunc(v.fetches, func(f *recorded) bool { return f.At == v.storedBy }))
	return slices.Compact([]*recorded{v.fetches[first], v.fetches[len(v.fetches)-1]})
}

func (v *value) modelled(fetches []*recorded) model.Commit {
	// A commit in doubt ends at the first sign of it.
	m := model.Commit{Offset: v.offset, Span: model.Span{From: v.span.From, To: v.storedBy}}
	for _, f := range fetches {
		m.Fetches = append(m.Fetches, model.Span{From: f.Began, To: f.At})
	}
	return m
}

// model gives porcupine windows of commits, each with its fetches. Leaving out
// a commit and its fetches, or any fetch, keeps a legal history legal.
func (c *offsetCheck) model(values []*value) {
	var window []model.Commit
	operations, suspect := 0, false
	flush := func() {
		if disputed := c.sampler.offer(operations, suspect, func() *model.Window { return model.Register(window) }); disputed != nil {
			c.found.disputed(OffsetRegression, disputed, c.sampler.timeout, "some commits and fetches of an offset")
		}
		window, operations, suspect = nil, 0, false
	}
	for _, v := range values {
		if v.commit != nil {
			operations++
		}
		for rest, more := v.fetches, true; more; more = len(rest) > 0 {
			n := min(len(rest), c.windowOperations)
			window, rest = append(window, v.modelled(rest[:n])), rest[n:]
			suspect = suspect || v.stale
			if operations += n; operations >= c.windowOperations {
				flush()
			}
		}
	}
	flush()
}
