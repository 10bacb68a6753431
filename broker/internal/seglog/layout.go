package seglog

import (
	"fmt"
	"path"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

const (
	segmentSuffix = ".log"
	indexSuffix   = ".index"
	nameDigits    = 20
)

// segmentID names a segment's files. The revision is 0 unless compaction wrote them:
// a span opens its file by name, so a name must not pass to other content.
type segmentID struct{ base, revision int64 }

func (l *Log) fileName(offset int64, suffix string) string {
	return path.Join(l.dir, fmt.Sprintf("%0*d%s", nameDigits, offset, suffix))
}

func (l *Log) segmentName(id segmentID, suffix string) string {
	if id.revision > 0 {
		suffix = fmt.Sprintf("-%d%s", id.revision, suffix)
	}
	return l.fileName(id.base, suffix)
}

// parseFileName returns no suffix for a name of another form.
func parseFileName(name string) (id segmentID, suffix string) {
	stem, extension, _ := strings.Cut(name, ".")
	digits, revision, revised := strings.Cut(stem, "-")
	var err error
	if id.base, err = strconv.ParseInt(digits, 10, 64); err == nil && revised {
		id.revision, err = strconv.ParseInt(revision, 10, 64)
	}
	if err != nil || len(digits) != nameDigits || revised && id.revision <= 0 {
		return segmentID{}, ""
	}
	return id, "." + extension
}

// cleaning is how far compaction has come.
type cleaning struct {
	// sparse means that offsets may have gaps. In other logs a gap is damage.
	sparse bool
	// cleanedTo ends the records that are neither aborted nor replaced by one below it.
	cleanedTo int64
	waiting   waiting
}

// waiting says when a tombstone or marker can next be dropped. Zero means that none waits.
type waiting struct {
	forMillis int64 // the earliest horizon
	forCopyTo int64 // the lowest end of a batch that is past its horizon, and that some replica lacks
}

// layout is the part of a checkpoint that says which files are the log. Writing
// it is the one step in which a compacted segment takes the place of others.
type layout struct {
	cleaning  cleaning
	rewritten []extent // by base
}

type extent struct {
	segmentID
	next int64
}

func (l *Log) currentLayout() layout {
	l.mu.Lock()
	defer l.mu.Unlock()
	files := layout{cleaning: l.cleaning}
	for _, s := range l.segments {
		if s.revision > 0 {
			files.rewritten = append(files.rewritten, extent{s.segmentID, s.next})
		}
	}
	return files
}

func (f layout) appendTo(dst []byte) []byte {
	dst = kbin.AppendBool(dst, f.cleaning.sparse)
	dst = kbin.AppendInt64(dst, f.cleaning.cleanedTo)
	dst = kbin.AppendInt64(dst, f.cleaning.waiting.forMillis)
	dst = kbin.AppendInt64(dst, f.cleaning.waiting.forCopyTo)
	dst = kbin.AppendArrayLen(dst, len(f.rewritten))
	for _, e := range f.rewritten {
		dst = kbin.AppendInt64(dst, e.base)
		dst = kbin.AppendInt64(dst, e.revision)
		dst = kbin.AppendInt64(dst, e.next)
	}
	return dst
}

func readLayout(r *kbin.Reader) layout {
	f := layout{cleaning: cleaning{r.Bool(), r.Int64(), waiting{r.Int64(), r.Int64()}}}
	for range r.ArrayLen() {
		f.rewritten = append(f.rewritten, extent{segmentID{r.Int64(), r.Int64()}, r.Int64()})
	}
	return f
}

// includes is false for a segment that compaction has replaced, or did not get to put in place.
func (f layout) includes(id segmentID) bool {
	i := sort.Search(len(f.rewritten), func(i int) bool { return f.rewritten[i].next > id.base })
	if i < len(f.rewritten) && f.rewritten[i].base <= id.base {
		return f.rewritten[i].segmentID == id
	}
	return id.revision == 0
}

// sweep removes the files that a crash has left over, and returns the log's segments in order.
func (l *Log) sweep(files layout) (segments []segmentID, err error) {
	disk := l.options.Files.FS()
	names, err := disk.List(l.dir)
	if err != nil {
		return nil, err
	}
	l.aborted.pages = l.aborted.pages[l.aborted.pagesBelow(l.abortedFloor()):]
	needed := map[string]bool{}
	for _, p := range l.aborted.pages {
		needed[l.fileName(p.lastMarker, abortedSuffix)] = true
	}
	for _, e := range files.rewritten {
		needed[l.segmentName(e.segmentID, segmentSuffix)] = e.next > l.start.Load()
	}
	var leftOver []string
	for _, name := range names {
		id, suffix := parseFileName(name)
		l.lastRevision = max(l.lastRevision, id.revision)
		name = path.Join(l.dir, name)
		switch {
		case suffix == segmentSuffix && files.includes(id):
			segments = append(segments, id)
		case suffix == segmentSuffix+setAsideSuffix:
			l.options.Logger.Warn("a damaged segment was set aside; delete it once the partition is whole", "file", name)
		case suffix == indexSuffix && files.includes(id), needed[name]:
		case slices.Contains([]string{segmentSuffix, indexSuffix, abortedSuffix, abortedSuffix + vfs.TempSuffix}, suffix):
			leftOver = append(leftOver, name)
		}
		delete(needed, name)
	}
	for name, missed := range needed {
		if missed {
			return nil, fmt.Errorf("%s is missing; restore it, or remove its directory to start the partition empty", name)
		}
	}
	if len(leftOver) == 0 {
		return segments, nil
	}
	// After a kill, the checkpoint that makes them needless may not be durable yet.
	if err := disk.SyncDir(l.dir); err != nil {
		return nil, err
	}
	for _, name := range leftOver {
		l.warnUnremoved(disk.Remove(name))
	}
	return segments, nil
}
