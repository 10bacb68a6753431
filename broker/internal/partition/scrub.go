package partition

import (
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/settings"
)

// scrubPeriodically begins at once, since recovery has read only the logs' tails.
func (s *Set) scrubPeriodically() {
	for more := true; more; more = s.rest(settings.Millis(s.options.Settings.ScrubMillis)) {
		for _, p := range s.All() {
			p.scrub()
		}
	}
}

// scrub reports whether all of the log was found sound.
func (p *Partition) scrub() bool {
	perSecond := p.set.options.Settings.ScrubBytesPerSecond
	for offset, end := int64(0), p.log.EndOffset(); offset < min(end, p.log.EndOffset()); {
		next, bytes, err := p.log.Scrub(offset)
		if p.Err() != nil || p.explain(err) != nil || !p.set.rest(time.Duration(bytes)*time.Second/time.Duration(perSecond)) {
			return false
		}
		offset = next
	}
	return true
}
