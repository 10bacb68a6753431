package vfs

import (
	"maps"
	"math/rand/v2"
	"slices"
)

// inode is a directory of a Mem if entries is not nil, and a file otherwise.
type inode struct {
	entries, syncedEntries map[string]*inode

	data, syncedData []byte
	unsynced         []edit // what turns syncedData into data
	syncedEdits      int    // how many edits came before those
}

func newDir() *inode { return &inode{entries: map[string]*inode{}} }

// edit writes data at a position, or makes that position the file's size.
type edit struct {
	at     int
	data   []byte
	resize bool
}

func (e edit) apply(file []byte) []byte {
	if end := e.at + len(e.data); end > len(file) {
		file = append(file, make([]byte, end-len(file))...)
	}
	if e.resize {
		return file[:e.at]
	}
	copy(file[e.at:], e.data)
	return file
}

func (n *inode) edit(e edit) {
	n.data = e.apply(n.data)
	n.unsynced = append(n.unsynced, e)
}

// syncFirst makes the first count edits of the file's life durable.
func (n *inode) syncFirst(count int) {
	due := max(count-n.syncedEdits, 0)
	for _, e := range n.unsynced[:due] {
		n.syncedData = e.apply(n.syncedData)
	}
	n.unsynced = slices.Delete(n.unsynced, 0, due)
	n.syncedEdits += due
}

// clone copies each inode once, so that its synced and unsynced names still share it.
func (n *inode) clone(copies map[*inode]*inode) *inode {
	if c := copies[n]; c != nil {
		return c
	}
	c := &inode{
		entries: maps.Clone(n.entries), syncedEntries: maps.Clone(n.syncedEntries),
		data: slices.Clone(n.data), syncedData: slices.Clone(n.syncedData), unsynced: slices.Clone(n.unsynced),
	}
	copies[n] = c
	for _, entries := range []map[string]*inode{c.entries, c.syncedEntries} {
		for name, child := range entries {
			entries[name] = child.clone(copies)
		}
	}
	return c
}

func (n *inode) survivor(luck *rand.Rand) *inode {
	if n.entries == nil {
		data := n.survivingData(luck)
		return &inode{data: data, syncedData: slices.Clone(data)}
	}
	dir := newDir()
	names := slices.AppendSeq(slices.Collect(maps.Keys(n.entries)), maps.Keys(n.syncedEntries))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		child := n.syncedEntries[name]
		if luck != nil && luck.IntN(2) == 0 {
			child = n.entries[name]
		}
		if child != nil {
			dir.entries[name] = child.survivor(luck)
		}
	}
	dir.syncedEntries = maps.Clone(dir.entries)
	return dir
}

func (n *inode) survivingData(luck *rand.Rand) []byte {
	data := slices.Clone(n.syncedData)
	if luck == nil {
		return data
	}
	uncut := len(data)
	for _, e := range n.unsynced {
		if e.resize {
			uncut = min(uncut, e.at)
		}
	}
	// If a truncation is lost, later writes can still land on the old bytes.
	if uncut < len(data) && luck.IntN(2) == 0 {
		data = data[:uncut]
	}
	if len(n.data) == uncut {
		return data
	}
	tail := slices.Clone(n.data[uncut : uncut+luck.IntN(len(n.data)-uncut+1)])
	if len(tail) > 0 && luck.IntN(2) == 0 {
		// Pages reach a disk in any order, so a hole can precede good data.
		hole := luck.IntN(len(tail))
		clear(tail[hole : hole+luck.IntN(len(tail)-hole+1)])
	}
	return edit{at: uncut, data: tail}.apply(data)
}
