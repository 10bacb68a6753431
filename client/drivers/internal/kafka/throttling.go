package kafka

import (
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// throttling measures the time during which a quota held back any of the driver's clients.
type throttling struct {
	mu      sync.Mutex
	replies int64
	// covered is the length of the pauses so far, where they do not overlap, and until is the end of the last.
	covered time.Duration
	until   time.Time
}

var _ kgo.HookBrokerThrottle = (*throttling)(nil)

func (t *throttling) OnBrokerThrottle(_ kgo.BrokerMetadata, pause time.Duration, _ bool) {
	t.add(time.Now(), pause)
}

func (t *throttling) add(now time.Time, pause time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if pause <= 0 {
		return
	}
	t.replies++
	if end := now.Add(pause); end.After(t.until) {
		t.covered += min(pause, end.Sub(t.until))
		t.until = end
	}
}

// total leaves out what has yet to pass.
func (t *throttling) total(now time.Time) (time.Duration, int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.covered - max(0, t.until.Sub(now)), t.replies
}
