package partition

import (
	"github.com/brokerlab/brokerlab/broker/internal/seglog"
	"github.com/brokerlab/brokerlab/broker/internal/settings"
)

// compactPeriodically takes one log at a time, so the node needs one buffer of keys.
func (s *Set) compactPeriodically() {
	s.every(settings.Millis(s.options.Settings.CleanerBackoffMillis), func() {
		for more := true; more; {
			more = false
			for _, p := range s.All() {
				more = p.compact() || more
			}
		}
	})
}

// compact runs a pass if one is due, on leaders and followers alike, and reports whether it left work for the next.
func (p *Partition) compact() (more bool) {
	config := p.config()
	stopped := func() bool { return p.Err() != nil || !p.config().Compact }
	if stopped() {
		return false
	}
	more, err := p.log.Compact(seglog.Compaction{
		Inspector: p.set.inspector, Limit: p.Bounds().LastStable, CopiedTo: p.copiedTo.Load(), NowMillis: p.set.nowMillis(),
		MinDirtyRatio: config.MinCleanableRatio, DeleteRetentionMillis: config.DeleteRetentionMillis,
		MinLagMillis: config.MinCompactionLagMillis, MaxLagMillis: config.MaxCompactionLagMillis,
		KeyBytes: p.set.options.Settings.CleanerBufferBytes, Stopped: stopped,
	})
	return p.explain(err) == nil && more
}
