package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

const historyName = "history.bin"

// What the lines of a node's log hold.
const (
	electedMark   = `msg="the quorum has a new leader"`
	fencedMark    = `msg="fenced a broker`
	truncatedMark = `msg="dropping records that the leader does not have"`
	errorMark     = " level=ERROR "
)

type logLines []string

// readNodeLogs returns what all nodes logged up to a moment.
func readNodeLogs(dir string, until time.Time) (lines logLines, err error) {
	paths, err := globIn(dir, "node-*.log")
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		for line := range strings.SplitSeq(string(text), "\n") {
			stamp, _, _ := strings.Cut(strings.TrimPrefix(line, "time="), " ")
			if at, err := time.Parse(time.RFC3339, stamp); err == nil && !at.After(until) {
				lines = append(lines, filepath.Base(path)+": "+line)
			}
		}
	}
	if lines.elections() == 0 {
		return nil, fmt.Errorf("the logs in %s tell of no election, so their wording must have changed", dir)
	}
	return lines, nil
}

func (l logLines) with(mark string) logLines {
	return slices.DeleteFunc(slices.Clone(l), func(line string) bool { return !strings.Contains(line, mark) })
}

// elections counts terms, since every node tells of each leader.
func (l logLines) elections() int {
	terms := map[string]bool{}
	for _, line := range l.with(electedMark) {
		_, term, _ := strings.Cut(line, " term=")
		terms[term] = true
	}
	return len(terms)
}

func withHistory(path string, use func(*history.Reader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	h, err := history.NewReader(file, info.Size())
	if err != nil {
		return err
	}
	return use(h)
}

// globIn returns sorted paths, and takes no part of dir for a pattern.
func globIn(dir, pattern string) ([]string, error) {
	paths, err := fs.Glob(os.DirFS(dir), pattern)
	for i, path := range paths {
		paths[i] = filepath.Join(dir, path)
	}
	return paths, err
}
