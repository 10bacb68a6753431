package testbed

import (
	"errors"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/internal/host"
)

// Usage is what a node or a companion has used over all its lives.
type Usage struct {
	// Name is as in its log's name, such as "node 1".
	Name string
	CPU  time.Duration
	// MemoryBytes is the resident memory now or, if that set a record since the last reading, the record.
	MemoryBytes  int64
	WrittenBytes int64
	// Unknown says why none of this can be told, and WritesUnknown why WrittenBytes cannot.
	Unknown, WritesUnknown error
}

// Usage reads every node and companion, always in the same order.
func (c *Cluster) Usage() []Usage {
	var all []Usage
	for _, m := range c.plan.members() {
		u := m.account.read()
		u.Name = m.label
		if m.disk.fuse != nil || !host.CountsWrites(c.dataDir) {
			u.WritesUnknown = errors.New("the data is in memory or behind FUSE, where Linux does not count writes")
		}
		all = append(all, u)
	}
	return all
}

// account adds up the lives of a member.
type account struct {
	mu sync.Mutex
	// pid is zero between lives.
	pid int
	// past is what ended lives used, and last the latest reading of this one.
	past, last host.Use
	// record is a peak of memory that no reading has reported yet.
	record                 int64
	unknown, writesUnknown error
}

func (a *account) open(l life) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch l := l.(type) {
	case *group:
		a.pid = l.cmd.Process.Pid
	case *contained:
		if a.pid = l.PID; a.pid == 0 {
			a.unknown = errors.New("the containers' processes cannot be seen from here")
		}
	default:
		a.unknown = errors.New("they run inside the generator's process, and count as part of it")
	}
	if a.pid != 0 {
		// A process that has ended already is a crash, and is reported as one.
		if _, err := host.OwnUse(); err != nil {
			a.pid, a.unknown = 0, err
		}
	}
}

// note takes a reading while there is still a process to read.
func (a *account) note() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.update()
}

func (a *account) update() {
	if a.pid == 0 {
		return
	}
	now, err := host.TreeUse(a.pid)
	// A process that is ending has given up its memory, and its counts may be closed to us.
	if err != nil || now.ResidentBytes == 0 {
		return
	}
	if a.writesUnknown = nil; !now.WritesKnown {
		a.writesUnknown = errors.New("this kernel does not count them, or not for this user")
	}
	if now.PeakBytes > a.last.PeakBytes {
		a.record = max(a.record, now.PeakBytes)
	}
	// A child that ends is out of the sum until its parent has waited for it.
	now.CPU, now.WrittenBytes = max(now.CPU, a.last.CPU), max(now.WrittenBytes, a.last.WrittenBytes)
	a.last = now
}

// close comes once the life has ended.
func (a *account) close(l life) {
	a.mu.Lock()
	defer a.mu.Unlock()
	// Only its parent learns what a process used after the last reading.
	if g, isChild := l.(*group); isChild && g.cmd.ProcessState != nil {
		a.last.CPU = max(a.last.CPU, g.cmd.ProcessState.UserTime()+g.cmd.ProcessState.SystemTime())
	}
	a.past.CPU += a.last.CPU
	a.past.WrittenBytes += a.last.WrittenBytes
	a.pid, a.last = 0, host.Use{}
}

func (a *account) read() Usage {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.update()
	u := Usage{
		CPU: a.past.CPU + a.last.CPU, WrittenBytes: a.past.WrittenBytes + a.last.WrittenBytes,
		MemoryBytes: max(a.record, a.last.ResidentBytes), Unknown: a.unknown, WritesUnknown: a.writesUnknown,
	}
	a.record = 0
	return u
}
