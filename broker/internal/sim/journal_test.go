package sim

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"
)

// path is a rare turn of events, which a run has to take to be worth anything.
type path string

const (
	truncation       path = "truncation"
	reset            path = "reset"
	eligibleElection path = "election of an eligible replica"
	reportElection   path = "election by reports"
	learnerJoin      path = "learner join"
	snapshotInstall  path = "snapshot install"
	logOffline       path = "log offline"
	damageDone       path = "damage done"
	damageFound      path = "damage found"
	setAside         path = "damaged log set aside"
)

var allPaths = []path{truncation, reset, eligibleElection, reportElection, learnerJoin, snapshotInstall, logOffline}

// pathsByMessage has the paths that show in a node's log. The others show in the metadata.
var pathsByMessage = map[string]path{
	"dropping records that the leader does not have": truncation,
	"a follower starts again":                        reset,
	"had lost its folder votes again":                learnerJoin,
	"] restored snapshot [":                          snapshotInstall,
	"setting a damaged log aside":                    setAside,
	"a log is damaged":                               damageFound,
	"a log is offline":                               logOffline,
}

// journal is the story of one cluster: what was done to it, and what its nodes logged.
type journal struct {
	mu    sync.Mutex
	began time.Time
	lines []string
	taken map[path]int
}

func (j *journal) notef(format string, args ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.began.IsZero() {
		j.began = time.Now()
	}
	j.lines = append(j.lines, fmt.Sprintf("%8.3f ", time.Since(j.began).Seconds())+fmt.Sprintf(format, args...))
}

func (j *journal) took(p path) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.taken == nil {
		j.taken = map[path]int{}
	}
	j.taken[p]++
}

func (j *journal) count(p path) int {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.taken[p]
}

func (j *journal) String() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return strings.Join(j.lines, "\n")
}

// nodeLog is the slog.Handler of one life. What its goroutines say after a crash never happened.
type nodeLog struct {
	*journal
	life *life
}

func (h nodeLog) Enabled(context.Context, slog.Level) bool { return h.life.ctx.Err() == nil }
func (h nodeLog) WithAttrs([]slog.Attr) slog.Handler       { return h }
func (h nodeLog) WithGroup(string) slog.Handler            { return h }

func (h nodeLog) Handle(_ context.Context, r slog.Record) error {
	for message, p := range pathsByMessage {
		if strings.Contains(r.Message, message) {
			h.took(p)
		}
	}
	if r.Level > slog.LevelDebug {
		line := r.Message
		for attr := range r.Attrs {
			line += " " + attr.String()
		}
		h.notef("    node %d: %s", h.life.id, line)
	}
	return nil
}
