package host

import "time"

// Use is what a process and its descendants have used since it started.
type Use struct {
	CPU time.Duration
	// ResidentBytes is the memory now, and PeakBytes the most that each process has had.
	ResidentBytes, PeakBytes int64
	WrittenBytes             int64
	// WritesKnown is false where the system does not count WrittenBytes.
	WritesKnown bool
}

// Ticks is how all the machine's cores have spent their time since it started.
type Ticks struct{ Total, Idle, Stolen int64 }
