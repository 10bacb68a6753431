package manifest

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"
)

// killMarked kills the members of the groups that bear the mark, since a
// group's id may have gone to others by now. Only Linux has the files to tell.
func killMarked(groups map[int]bool, mark string) {
	if len(groups) == 0 {
		return
	}
	entries, _ := os.ReadDir("/proc")
	for _, e := range entries {
		pid, err := strconv.Atoi(e.Name())
		if err != nil || !groups[groupOf(e.Name())] {
			continue
		}
		// The handle comes before the check, and stays with this process even if its id is reused.
		process, err := os.FindProcess(pid)
		if err != nil {
			continue
		}
		if environment, _ := os.ReadFile("/proc/" + e.Name() + "/environ"); slices.Contains(strings.Split(string(environment), "\x00"), mark) {
			_ = process.Kill() // It fails only for one that has ended.
		}
		_ = process.Release()
	}
}

func groupOf(pid string) int {
	stat, _ := os.ReadFile("/proc/" + pid + "/stat")
	// After the name, which may hold anything, come the state, the parent and the group.
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) < 3 {
		return 0
	}
	group, _ := strconv.Atoi(string(fields[2]))
	return group
}
