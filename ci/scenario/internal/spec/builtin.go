package spec

import (
	"embed"
	"io/fs"
	"path"
	"slices"
	"strings"
)

//go:embed builtin/*.yaml
var builtinFiles embed.FS

// builtinNames is in the order of the listing. The first is the default.
var builtinNames = []string{
	"steady", "flat-out", "fsync", "keyed", "bursts", "backlog", "at-most-once", "at-least-once", "exactly-once", "bank", "task-queue", "pubsub",
	"failover", "acks-1-loss", "acks-all", "partition", "power-cut", "power-cut-synced", "unclean-election", "clean-election",
	"lost-ack", "lost-ack-idempotent",
	"sentinel-loss", "sentinel-wait", "quorum-failover", "jetstream-power-cut", "jetstream-synced",
	"late-commit", "late-commit-fenced", "rolling-restart", "slow-consumer", "scale-consumers", "random-faults",
}

// huntNames are those of the scenarios that each set a trap for a known bug. They follow the others.
func huntNames() (names []string) {
	files, _ := fs.Glob(builtinFiles, "builtin/hunt-*.yaml") // The pattern is valid.
	for _, file := range files {
		names = append(names, strings.TrimSuffix(path.Base(file), ".yaml"))
	}
	return names
}

// Builtin is a scenario that ships inside the binary.
type Builtin struct {
	Name    string
	Summary string
	// Text is a commented scenario file, fit to start one's own from.
	Text []byte
}

// Builtins lists the built-in scenarios, the default first.
func Builtins() []Builtin {
	var all []Builtin
	for _, name := range slices.Concat(builtinNames, huntNames()) {
		text, err := builtinFiles.ReadFile("builtin/" + name + ".yaml")
		if err != nil {
			panic(err) // The files are compiled in.
		}
		firstLine, _, _ := strings.Cut(string(text), "\n")
		summary := strings.Trim(firstLine, "# \r")
		all = append(all, Builtin{Name: name, Summary: summary, Text: text})
	}
	return all
}
