package journal

import (
	"maps"
	"path"
	"slices"
	"strings"
)

type nodeID = uint64

const rootID nodeID = 1

// node is a file or a directory, under whatever names it has had.
type node struct {
	id    nodeID
	isDir bool
	// live is what a directory holds, and synced what a power cut leaves it with.
	live, synced map[string]*node
	// steps undo a file's unsynced changes, if taken from last to first.
	steps []step
	// settled counts the steps that syncs have made needless.
	settled int64
	// keptBytes is the size of a removed file that the journal holds on to.
	keptBytes int64

	writer
}

// step says that a file had this size, and held some bytes at an offset.
type step struct {
	size, offset int64
	// The bytes are in the journal.
	savedAt, length int64
}

// tree is the state that the journal's records build. It does no I/O.
type tree struct {
	nodes  map[nodeID]*node
	lastID nodeID
}

func newTree() *tree { return &tree{nodes: map[nodeID]*node{}, lastID: rootID} }

func (t *tree) root() *node { return t.node(rootID, true) }

func (t *tree) node(id nodeID, isDir bool) *node {
	n := t.nodes[id]
	if n == nil {
		n = &node{id: id, isDir: isDir}
		if isDir {
			n.live, n.synced = map[string]*node{}, map[string]*node{}
		}
		t.nodes[id], t.lastID = n, max(t.lastID, id)
	}
	return n
}

// find returns nil for a name that is not in the live tree.
func (t *tree) find(name string) *node {
	n := t.root()
	for part := range strings.SplitSeq(path.Clean(name), "/") {
		if n != nil && part != "." {
			n = n.live[part]
		}
	}
	return n
}

func (t *tree) parent(name string) *node { return t.find(path.Dir(name)) }

// apply takes a record whose saved bytes lie at savedAt in the journal.
func (t *tree) apply(r record, savedAt int64) {
	switch r.Kind {
	case liveEntry:
		t.node(r.Dir, true).live[r.Name] = t.node(r.Node, r.IsDir)
	case syncedEntry:
		t.node(r.Dir, true).synced[r.Name] = t.node(r.Node, r.IsDir)
	case created:
		t.parent(r.Name).live[path.Base(r.Name)] = t.node(r.Node, r.IsDir)
	case removed:
		delete(t.parent(r.Name).live, path.Base(r.Name))
	case renamed:
		t.rename(r.Name, r.To)
	case dirSynced:
		dir := t.node(r.Node, true)
		dir.synced = maps.Clone(dir.live)
	case changed:
		file := t.node(r.Node, false)
		file.steps = append(file.steps, step{size: r.Size, offset: r.Offset, savedAt: savedAt, length: r.Length})
	case fileSynced:
		file := t.node(r.Node, false)
		file.steps = slices.Delete(file.steps, 0, min(int(r.Steps), len(file.steps)))
		file.settled += r.Steps
	}
}

func (t *tree) rename(from, to string) {
	n, source, target := t.find(from), t.parent(from), t.parent(to)
	delete(source.live, path.Base(from))
	target.live[path.Base(to)] = n
	if source != target {
		// Undoing half of a move would lose or double a file, which no disk does. So all names become durable.
		for _, dir := range t.nodes {
			dir.synced = maps.Clone(dir.live)
		}
	}
}

// reachable returns the nodes that have a name now, or would after a power cut.
func (t *tree) reachable() map[nodeID]*node {
	found := map[nodeID]*node{}
	var visit func(*node)
	visit = func(n *node) {
		if found[n.id] != nil {
			return
		}
		found[n.id] = n
		for _, entries := range []map[string]*node{n.live, n.synced} {
			for _, child := range entries {
				visit(child)
			}
		}
	}
	visit(t.root())
	return found
}

func liveEntries(n *node) map[string]*node   { return n.live }
func syncedEntries(n *node) map[string]*node { return n.synced }

// paths names every node but the root, in one view of the tree.
func (t *tree) paths(view func(*node) map[string]*node) map[*node]string {
	found := map[*node]string{}
	var visit func(dir *node, at string)
	visit = func(dir *node, at string) {
		for name, child := range view(dir) {
			found[child] = path.Join(at, name)
			visit(child, found[child])
		}
	}
	visit(t.root(), ".")
	return found
}
