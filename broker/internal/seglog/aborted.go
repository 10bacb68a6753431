package seglog

import (
	"fmt"
	"slices"
	"sort"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
	"github.com/brokerlab/brokerlab/broker/internal/producer"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

const (
	abortedSuffix = ".aborted"
	// abortedPerPage is how many aborted transactions go into one file.
	abortedPerPage = 1024
)

// Aborted is a transaction whose records consumers have to drop.
type Aborted = producer.Aborted

// abortIndex lists the aborted transactions in the order of their markers. All but the
// newest are in pages: files that never change, which a snapshot only names.
type abortIndex struct {
	pages  []abortPage
	newest []Aborted
	// cached is the content of the page that was read last.
	cached []Aborted
}

// abortPage has the extremes of a page's offsets. Its file is named after lastMarker.
type abortPage struct{ lowestFirst, lastMarker int64 }

func appendAborted(dst []byte, list []Aborted) []byte {
	dst = kbin.AppendArrayLen(dst, len(list))
	for _, a := range list {
		dst = kbin.AppendInt64(dst, a.ProducerID)
		dst = kbin.AppendInt64(dst, a.FirstOffset)
		dst = kbin.AppendInt64(dst, a.MarkerOffset)
	}
	return dst
}

func readAborted(r *kbin.Reader) []Aborted {
	list := make([]Aborted, max(r.ArrayLen(), 0))
	for i := range list {
		list[i] = Aborted{ProducerID: r.Int64(), FirstOffset: r.Int64(), MarkerOffset: r.Int64()}
	}
	return list
}

func (x *abortIndex) appendSnapshot(dst []byte) []byte {
	dst = kbin.AppendArrayLen(dst, len(x.pages))
	for _, p := range x.pages {
		dst = kbin.AppendInt64(kbin.AppendInt64(dst, p.lowestFirst), p.lastMarker)
	}
	return appendAborted(dst, x.newest)
}

func readAbortIndex(r *kbin.Reader) (x abortIndex) {
	for range r.ArrayLen() {
		x.pages = append(x.pages, abortPage{r.Int64(), r.Int64()})
	}
	x.newest = readAborted(r)
	return x
}

// pagesBelow counts the pages whose markers all lie below offset.
func (x *abortIndex) pagesBelow(offset int64) int {
	return sort.Search(len(x.pages), func(i int) bool { return x.pages[i].lastMarker >= offset })
}

func markersBelow(list []Aborted, offset int64) int {
	return sort.Search(len(list), func(i int) bool { return list[i].MarkerOffset >= offset })
}

// loadPage needs mu. The caller must not change the result.
func (l *Log) loadPage(p abortPage) ([]Aborted, error) {
	if cached := l.aborted.cached; len(cached) > 0 && cached[len(cached)-1].MarkerOffset == p.lastMarker {
		return cached, nil
	}
	name := l.fileName(p.lastMarker, abortedSuffix)
	data, err := vfs.ReadFile(l.options.Files.FS(), name)
	if err != nil {
		return nil, err
	}
	r, intact := checkedReader(data)
	if !intact {
		// Without it, consumers would deliver aborted records.
		return nil, fmt.Errorf("%s: %w", name, batch.ErrDamaged)
	}
	l.aborted.cached = readAborted(r)
	return l.aborted.cached, nil
}

// abortedFloor is the offset below which a marker has no aborted records left before it.
func (l *Log) abortedFloor() int64 { return max(l.start.Load(), l.cleaning.cleanedTo) }

// abortedBetween lists the aborted transactions that reach into the offsets from
// from up to to. It needs mu.
func (l *Log) abortedBetween(from, to int64) (found []Aborted, err error) {
	from = max(from, l.abortedFloor())
	collect := func(list []Aborted) {
		for _, a := range list[markersBelow(list, from):] {
			if a.FirstOffset < to {
				found = append(found, a)
			}
		}
	}
	for _, p := range l.aborted.pages[l.aborted.pagesBelow(from):] {
		if p.lowestFirst < to {
			list, err := l.loadPage(p)
			if err != nil {
				return nil, err
			}
			collect(list)
		}
	}
	collect(l.aborted.newest)
	return found, nil
}

// abortedBefore returns the index as it was when the log ended at end. It needs mu.
func (l *Log) abortedBefore(end int64) (abortIndex, error) {
	kept, list := l.aborted.pagesBelow(end), l.aborted.newest
	if kept < len(l.aborted.pages) {
		var err error
		if list, err = l.loadPage(l.aborted.pages[kept]); err != nil {
			return abortIndex{}, err
		}
	}
	return abortIndex{pages: slices.Clone(l.aborted.pages[:kept]), newest: slices.Clone(list[:markersBelow(list, end)])}, nil
}

// pageOutAborted moves full pages from memory to files. It needs upkeepMu.
func (l *Log) pageOutAborted() error {
	for {
		l.mu.Lock()
		list := l.aborted.newest
		l.mu.Unlock()
		if len(list) < abortedPerPage {
			return nil
		}
		list = list[:abortedPerPage]
		page := abortPage{list[0].FirstOffset, list[len(list)-1].MarkerOffset}
		for _, a := range list {
			page.lowestFirst = min(page.lowestFirst, a.FirstOffset)
		}
		if err := vfs.Replace(l.options.Files.FS(), l.fileName(page.lastMarker, abortedSuffix), appendChecksum(appendAborted(nil, list))); err != nil {
			return l.fail(err)
		}
		l.mu.Lock()
		l.aborted.pages = append(l.aborted.pages, page)
		l.aborted.newest = l.aborted.newest[abortedPerPage:]
		l.mu.Unlock()
	}
}

// forgetAborted drops what lies below the floor, which the checkpoint must have by now.
func (l *Log) forgetAborted() {
	l.mu.Lock()
	x, floor := &l.aborted, l.abortedFloor()
	obsolete := x.pages[:x.pagesBelow(floor)]
	x.pages, x.newest = x.pages[len(obsolete):], x.newest[markersBelow(x.newest, floor):]
	l.mu.Unlock()
	for _, p := range obsolete {
		l.warnUnremoved(l.options.Files.FS().Remove(l.fileName(p.lastMarker, abortedSuffix)))
	}
}
