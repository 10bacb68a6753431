package partition

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/refusal"
	"github.com/brokerlab/brokerlab/broker/internal/seglog"
	"github.com/brokerlab/brokerlab/broker/internal/settings"
)

// tidyIfGrown keeps a log's size, and the work of recovering it, within their
// limits however fast it grows. It needs mu.
func (p *Partition) tidyIfGrown() {
	if p.log.WantsCheckpoint() && p.Err() == nil {
		p.requestTidy()
	}
}

// requestTidy has the log tidied in the background. It needs mu.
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
	// A follower keeps what its leader keeps.
	from, err := min(p.leaderStart.Load(), p.highWatermark.Load()), error(nil)
	if config := p.config(); p.role.Load().leads && config.Delete {
		keep := seglog.Retention{Bytes: config.RetentionBytes, Millis: config.RetentionMillis}
		from, err = p.log.RetainedFrom(keep, p.highWatermark.Load(), p.set.nowMillis())
	}
	if err == nil && from > p.log.StartOffset() {
		err = p.trim(from)
	}
	if err == nil {
		err = p.log.Checkpoint()
	}
	_ = p.explain(err) // logs it, and takes the partition down if need be
}

func (p *Partition) trim(offset int64) error {
	err := p.log.Trim(offset)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.wakeFeeds()
	p.wakeWatchers()
	p.tellLeader()
	return err
}

// DeleteBefore durably raises the start of the log, on every replica that could
// be elected, and returns the new start. An offset of -1 stands for the high watermark.
func (p *Partition) DeleteBefore(ctx context.Context, offset int64) (int64, error) {
	r := p.role.Load()
	if err := p.checkLeads(r, seglog.NoEpoch); err != nil {
		return 0, err
	}
	if config := p.config(); config.Compact && !config.Delete {
		return 0, refusal.New(kerr.PolicyViolation, "records cannot be deleted from a topic whose cleanup.policy is only compact")
	}
	highWatermark := p.Bounds().HighWatermark
	if offset == -1 {
		offset = highWatermark
	}
	if offset < 0 || offset > highWatermark {
		return 0, kerr.OffsetOutOfRange
	}
	if err := p.explain(p.trim(offset)); err != nil {
		return 0, err
	}
	err := p.await(ctx, r, func() (bool, error) {
		p.leader.Deleted(offset)
		return p.leader.Trimmed(offset) >= offset, nil
	})
	return p.log.StartOffset(), err
}

// tidyPeriodically catches what no append triggers: things that grow old.
func (s *Set) tidyPeriodically() {
	s.every(settings.Millis(s.options.Settings.RetentionCheckMillis), func() {
		for _, p := range s.All() {
			p.tidy()
			p.dropSetAside()
			p.log.Shed(s.nowMillis() - s.options.Settings.ProducerExpiryMillis)
		}
	})
}
