package scenario

import (
	"strings"
	"testing"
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
		{"past half of a small disk", diskUse{free: gib, data: gib, limit: 10 * gib}, true, ""},
		{"about to pass the limit", diskUse{free: 100 * gib, data: 9 * gib, coming: gib, limit: 10 * gib}, true, "limit of 10 GiB"},
		{"about to fill the disk", diskUse{free: gib, data: gib, coming: gib, limit: 10 * gib}, true, "nearly full"},
		{"no room to check the history", diskUse{free: gib, history: gib}, false, "nearly full"},
		{"someone else's broker", diskUse{free: gib, history: gib / 2}, false, ""},
	} {
		if why := c.use.mustStop(); c.use.wantsTrim() != c.trim || !strings.Contains(why, c.stop) || (why == "") != (c.stop == "") {
			t.Errorf("%s: trim is %v and stop is %q", c.name, c.use.wantsTrim(), why)
		}
	}
}
