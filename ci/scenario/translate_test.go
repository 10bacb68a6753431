package scenario

import "testing"

func TestSegmentsFitTheSmallerOfTheLimitAndTheDisk(t *testing.T) {
	// The run writes about 450 MB to six partitions.
	s := quick(t, "workload.rate=20000", "workload.size=1KiB", "workload.duration=20s").spec
	if _, needed := segmentBytesFor(s, 1, 100<<30); needed {
		t.Error("segments shrink although there is room")
	}
	if bytes, needed := segmentBytesFor(s, 1, 480<<20); !needed || bytes != 10<<20 {
		t.Errorf("on a small disk, segments have %d bytes (needed: %v)", bytes, needed)
	}
}
