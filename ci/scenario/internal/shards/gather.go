// Package shards owns the folders that the shards of a run leave: whether they
// belong together, and what their results add up to.
package shards

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/internal/result"
)

// Most is the most shards that a run may have.
const Most = 256

// Prefix starts the name of all that a shard makes on the broker.
func Prefix(runID string, index int) string { return fmt.Sprintf("brokerlab-%s-shard%d", runID, index) }

// Folder is what one shard left.
type Folder struct {
	Dir string
	*result.Run
	scenario string
}

// Gather returns the shards in order, and a sentence on each that is missing or
// unreadable. A folder that is no run stands for those inside it. The error
// names every shard that is repeated, or that belongs to another run.
func Gather(dirs []string, scenarioFile string) (folders []Folder, gaps []string, err error) {
	var problems []string
	for _, dir := range expand(dirs, scenarioFile) {
		f, err := read(dir, scenarioFile)
		switch {
		case err != nil:
			gaps = append(gaps, err.Error())
		case f.Shard == nil:
			problems = append(problems, dir+" is not a shard, since it was not run with --shard")
		case f.Shard.Count > Most || f.Shard.Index < 0 || f.Shard.Index >= f.Shard.Count:
			problems = append(problems, fmt.Sprintf("%s claims to be shard %d/%d, which no run has", dir, f.Shard.Index, f.Shard.Count))
		default:
			folders = append(folders, f)
		}
	}
	if len(folders) == 0 {
		return nil, nil, errors.New("there is no shard to merge: " + strings.Join(slices.Concat(problems, gaps), "; "))
	}
	slices.SortStableFunc(folders, func(a, b Folder) int { return a.Shard.Index - b.Shard.Index })
	usual := mostUsual(folders)
	held := make([]string, usual.Shard.Count)
	for _, f := range folders {
		if difference := f.differenceFrom(usual); difference != "" {
			problems = append(problems, fmt.Sprintf("shard %d in %s does not match shard %d in %s: %s", f.Shard.Index, f.Dir, usual.Shard.Index, usual.Dir, difference))
		} else if other := held[f.Shard.Index]; other != "" {
			problems = append(problems, fmt.Sprintf("shard %d is repeated, in %s and %s", f.Shard.Index, other, f.Dir))
		} else {
			held[f.Shard.Index] = f.Dir
		}
	}
	if len(problems) > 0 {
		return nil, nil, errors.New(strings.Join(problems, "; "))
	}
	for i, gap := range gaps {
		gaps[i] = fmt.Sprintf("A folder could not be read: %s.", gap)
	}
	for index, dir := range held {
		if dir == "" {
			gaps = append(gaps, fmt.Sprintf("Shard %d/%d is missing, so nothing is known of its messages.", index, len(held)))
		}
	}
	return folders, gaps, nil
}

// expand spares a container, which has no shell, from listing its shards.
func expand(dirs []string, scenarioFile string) (all []string) {
	isRun := func(dir string) bool { _, err := os.Stat(filepath.Join(dir, scenarioFile)); return err == nil }
	for _, dir := range dirs {
		var inside []string
		// If it cannot be listed, reading it says why.
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if path := filepath.Join(dir, entry.Name()); isRun(path) {
				inside = append(inside, path)
			}
		}
		if isRun(dir) || len(inside) == 0 {
			inside = []string{dir}
		}
		all = append(all, inside...)
	}
	return all
}

func read(dir, scenarioFile string) (Folder, error) {
	run, err := result.Load(dir)
	if err != nil || run.Shard == nil {
		return Folder{Run: run}, err
	}
	text, err := os.ReadFile(filepath.Join(dir, scenarioFile))
	return Folder{Dir: dir, Run: run, scenario: string(text)}, err
}

// mostUsual lets the odd one out be blamed, even if it comes first.
func mostUsual(folders []Folder) (usual Folder) {
	most := 0
	for _, f := range folders {
		alike := 0
		for _, other := range folders {
			if f.differenceFrom(other) == "" {
				alike++
			}
		}
		if alike > most {
			usual, most = f, alike
		}
	}
	return usual
}

func (f Folder) differenceFrom(other Folder) string {
	ours, theirs := f.identity(), other.identity()
	for i, fact := range ours {
		if fact != theirs[i] {
			return fmt.Sprintf("its %s is %q and not %q", fact.name, fact.value, theirs[i].value)
		}
	}
	if f.scenario == other.scenario {
		return ""
	}
	ourLines, theirLines := strings.Split(f.scenario, "\n"), strings.Split(other.scenario, "\n")
	return fmt.Sprintf("its scenario has %s where the other has %s", firstNotIn(ourLines, theirLines), firstNotIn(theirLines, ourLines))
}

type fact struct{ name, value string }

// identity is what the shards of a run share, besides their scenario.
func (f Folder) identity() []fact {
	var version string
	if i := slices.IndexFunc(f.Versions, func(v result.Version) bool { return v.Name == "brokerlab" }); i >= 0 {
		version = f.Versions[i].Version
	}
	return []fact{
		{"run id", f.Shard.RunID},
		{"count of shards", strconv.Itoa(f.Shard.Count)},
		{"start", f.Shard.StartAt.UTC().Format(time.RFC3339Nano)},
		{"version of brokerlab", version},
		{"payload's checksum", f.Shard.PayloadSum},
	}
}

func firstNotIn(lines, others []string) string {
	for _, line := range lines {
		if !slices.Contains(others, line) {
			return strconv.Quote(strings.TrimSpace(line))
		}
	}
	return "no such line"
}
