package partition

import (
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/seglog"
)

// requestTidy has a log that has just rolled tidied in the background, so that
// its size limit holds however fast it grows. It needs mu.
func (p *Partition) requestTidy() {
	if p.tidyWanted {
		return
	}
	p.tidyWanted = true
	p.set.background.Go(func() {
		p.set.tidySlots <- struct{}{}
		defer func() { <-p.set.tidySlots }()
		p.mu.Lock()
		p.tidyWanted = false
		p.mu.Unlock()
		p.tidy()
	})
}

// tidy applies retention and brings the checkpoint up to date.
func (p *Partition) tidy() {
	if p.Err() != nil {
		return
	}
	keep := seglog.Retention{Bytes: p.config.RetentionBytes, Millis: p.config.RetentionMillis}
	from, err := p.log.RetainedFrom(keep, p.highWatermark.Load(), p.set.nowMillis())
	if err == nil {
		err = p.log.Trim(from)
	}
	if err == nil {
		err = p.log.Checkpoint()
	}
	_ = p.explain(err) // logs it, and takes the partition down if need be
}

// tidyPeriodically catches what no append triggers: things that grow old.
func (s *Set) tidyPeriodically() {
	ticker := time.NewTicker(time.Duration(s.options.Settings.RetentionCheckMillis) * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-s.closing:
			return
		case <-ticker.C:
		}
		for _, p := range s.all() {
			p.tidy()
			p.log.Shed(s.nowMillis() - s.options.Settings.ProducerExpiryMillis)
		}
	}
}
