package kafka

import (
	"testing"
	"time"
)

func TestPausesThatOverlapCountOnce(t *testing.T) {
	var th throttling
	start := time.Now()
	for _, p := range [][2]time.Duration{{0, 4}, {1, 1}, {2, 4}, {10, 0}, {20, 10}} {
		th.add(start.Add(p[0]), p[1])
	}
	if covered, replies := th.total(start.Add(23)); covered != 6+3 || replies != 4 {
		t.Errorf("got %v in %d replies", covered, replies)
	}
}
