package scenario

import (
	"strings"
	"testing"
	"time"
)

func TestTheDiskRule(t *testing.T) {
	const gib = 1 << 30
	for _, c := range []struct {
		name string
		use  diskUse
		trim bool
		stop string
	}{
		{"plenty of room", diskUse{free: 100 * gib, data: 4 * gib, limit: 10 * gib}, false, ""},
		{"past half the limit", diskUse{free: 100 * gib, data: 6 * gib, limit: 10 * gib}, true, ""},
		{"bound to pass the limit", diskUse{free: 100 * gib, data: 2 * gib, expected: 9 * gib, limit: 10 * gib}, true, ""},
		{"bound to fit", diskUse{free: 100 * gib, data: 2 * gib, expected: 7 * gib, limit: 10 * gib}, false, ""},
		{"past half of a small disk", diskUse{free: gib, data: gib, limit: 10 * gib}, true, ""},
		{"about to pass the limit", diskUse{free: 100 * gib, data: 9 * gib, coming: gib, limit: 10 * gib}, true, "limit of 10 GiB"},
		{"about to fill the disk", diskUse{free: gib, data: gib, coming: gib, limit: 10 * gib}, true, "nearly full"},
		{"about to fill the memory", diskUse{free: 100 * gib, data: 2 * gib, limit: 2 * gib, inMemory: true}, true, "2 GiB in memory"},
		{"a log that cannot be trimmed", diskUse{free: 100 * gib, data: 2 * gib, limit: 2 * gib, untrimmable: true}, true, "cannot be trimmed"},
		{"no room to check the history", diskUse{free: gib, history: gib}, false, "nearly full"},
		{"someone else's broker", diskUse{free: gib, history: gib / 2}, false, ""},
	} {
		if why := c.use.mustStop(); c.use.wantsTrim() != c.trim || !strings.Contains(why, c.stop) || (why == "") != (c.stop == "") {
			t.Errorf("%s: trim is %v and stop is %q", c.name, c.use.wantsTrim(), why)
		}
	}
}

func TestHoldingALoadBackIsSaidAndCanVoidItsFigures(t *testing.T) {
	if (diskUse{free: 1 << 40, data: 70, limit: 100}).wantsHold() || !(diskUse{free: 1 << 40, data: 80, limit: 100}).wantsHold() {
		t.Error("a load is not held from three quarters of the limit")
	}
	plain, judged := quick(t, "workload.duration=10s").spec, quick(t, "workload.duration=10s", "expect.throughput=5").spec
	if sentence, isDoubt := judgeHold(0, judged); sentence != "" || isDoubt {
		t.Errorf("a load that was never held got %q", sentence)
	}
	if sentence, isDoubt := judgeHold(time.Second, plain); !strings.Contains(sentence, "1.0 s of 10 s") || isDoubt {
		t.Errorf("a short hold got %q (doubt: %v)", sentence, isDoubt)
	}
	_, long := judgeHold(6*time.Second, plain)
	if _, withThreshold := judgeHold(time.Second, judged); !long || !withThreshold {
		t.Errorf("doubts: %v after a long hold, %v with a threshold", long, withThreshold)
	}
}
