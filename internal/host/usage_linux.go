package host

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// tick is the unit of times under /proc, on every architecture that Go supports.
const tick = 10 * time.Millisecond

// The fields of /proc/PID/stat, counted from the one after the command's name.
const parentField, reapedUserField, reapedSystemField = 1, 13, 14

// TreeUse reads a process and its descendants. Those that have ended count once
// their parent has waited for them, and only their CPU is as coarse as a tick.
func TreeUse(pid int) (Use, error) {
	total, err := processUse(pid)
	if err != nil {
		return Use{}, err
	}
	if stat := statOf(pid); len(stat) > reapedSystemField {
		total.CPU += time.Duration(number(stat[reapedUserField])+number(stat[reapedSystemField])) * tick
	}
	// A parent is read before its children, so that one which ends meanwhile is never counted twice.
	for _, child := range childrenOf(pid) {
		if use, err := TreeUse(child); err == nil {
			total.CPU += use.CPU
			total.ResidentBytes += use.ResidentBytes
			total.PeakBytes += use.PeakBytes
			total.WrittenBytes += use.WrittenBytes
			total.WritesKnown = total.WritesKnown && use.WritesKnown
		}
	}
	return total, nil
}

// OwnUse reads this process alone. It leaves out the bytes written, among which Linux counts those of children that have ended.
func OwnUse() (Use, error) {
	use, err := processUse(os.Getpid())
	use.WrittenBytes, use.WritesKnown = 0, false
	return use, err
}

func processUse(pid int) (Use, error) {
	// This is the id that clock_getcpuclockid gives. The clock counts nanoseconds, over all threads, ended ones too.
	const schedulerClock = 2
	var cpu unix.Timespec
	if err := unix.ClockGettime(^int32(pid)<<3|schedulerClock, &cpu); err != nil {
		return Use{}, fmt.Errorf("reading the CPU clock of process %d: %w", pid, err)
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return Use{}, err
	}
	use := Use{CPU: time.Duration(cpu.Nano())}
	resident, _ := valueOf(status, "VmRSS:")
	peak, _ := valueOf(status, "VmHWM:")
	use.ResidentBytes, use.PeakBytes = resident<<10, peak<<10
	io, _ := os.ReadFile(fmt.Sprintf("/proc/%d/io", pid))
	use.WrittenBytes, use.WritesKnown = valueOf(io, "write_bytes:")
	return use, nil
}

var listsChildren = sync.OnceValue(func() bool {
	_, err := os.Stat(fmt.Sprintf("/proc/self/task/%d/children", os.Getpid()))
	return err == nil
})

func childrenOf(pid int) (children []int) {
	if !listsChildren() {
		return searchForChildren(pid)
	}
	tasks := fmt.Sprintf("/proc/%d/task", pid)
	threads, _ := os.ReadDir(tasks)
	for _, thread := range threads {
		list, _ := os.ReadFile(filepath.Join(tasks, thread.Name(), "children"))
		for child := range strings.FieldsSeq(string(list)) {
			children = append(children, int(number(child)))
		}
	}
	return children
}

// searchForChildren is for kernels that keep no list, and reads every process.
func searchForChildren(pid int) (children []int) {
	all, _ := os.ReadDir("/proc")
	for _, entry := range all {
		if other := int(number(entry.Name())); other > 0 {
			if stat := statOf(other); len(stat) > parentField && number(stat[parentField]) == int64(pid) {
				children = append(children, other)
			}
		}
	}
	return children
}

func statOf(pid int) []string {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	// The name may hold spaces and brackets.
	return strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
}

func valueOf(file []byte, key string) (int64, bool) {
	for line := range strings.Lines(string(file)) {
		if rest, found := strings.CutPrefix(line, key); found {
			digits, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
			return number(digits), true
		}
	}
	return 0, false
}

func number(digits string) int64 {
	n, _ := strconv.ParseInt(digits, 10, 64)
	return n
}

// MachineTicks reads the machine's cores.
func MachineTicks() (Ticks, error) {
	const idle, waitingForDisk, stolen = 4, 5, 8
	stat, err := os.ReadFile("/proc/stat")
	if err != nil {
		return Ticks{}, err
	}
	line, _, _ := strings.Cut(string(stat), "\n")
	fields := strings.Fields(line)
	if len(fields) <= stolen {
		return Ticks{}, errors.New("/proc/stat has no stolen time")
	}
	t := Ticks{Idle: number(fields[idle]) + number(fields[waitingForDisk]), Stolen: number(fields[stolen])}
	// The later fields, for guests, are part of the earlier ones.
	for _, field := range fields[1 : stolen+1] {
		t.Total += number(field)
	}
	return t, nil
}

// CountsWrites reports whether writes to a folder are in Use.WrittenBytes. Those that stay in memory are not.
func CountsWrites(dir string) bool {
	var fs unix.Statfs_t
	if unix.Statfs(dir, &fs) != nil {
		return false
	}
	kind := uint32(fs.Type)
	return kind != unix.TMPFS_MAGIC && kind != unix.RAMFS_MAGIC && kind != unix.FUSE_SUPER_MAGIC
}
