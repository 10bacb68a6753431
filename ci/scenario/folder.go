package scenario

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"
)

// The files of a run folder that this package writes itself.
const (
	scenarioFile = "scenario.yaml"
	historyFile  = "history.bin"
	latencyFile  = "latency.hlog"
	logsFolder   = "logs"

	defaultParent = "brokerlab-runs"
	maxNameRunes  = 40
)

// runFiles are never overwritten.
var runFiles = []string{"result.json", "report.html", "junit.xml", "summary.md", scenarioFile, historyFile, latencyFile}

// makeFolder makes the folder that was asked for, or a new one named after the scenario.
func makeFolder(asked, name string, now time.Time) (string, error) {
	if asked != "" {
		for _, file := range runFiles {
			if _, err := os.Lstat(filepath.Join(asked, file)); err == nil {
				return "", badInput{fmt.Errorf("%s already holds %s, which a run would overwrite; choose another --out", asked, file)}
			}
		}
		if err := os.MkdirAll(asked, 0o777); err != nil {
			return "", badInput{fmt.Errorf("making the run folder: %w", err)}
		}
		return asked, nil
	}
	if err := os.MkdirAll(defaultParent, 0o777); err != nil {
		return "", fmt.Errorf("making the run folder: %w; choose another place with --out", err)
	}
	base := filepath.Join(defaultParent, fileName(name)+now.Format("-20060102-150405"))
	for n, dir := 2, base; ; n, dir = n+1, fmt.Sprintf("%s-%d", base, n) {
		if err := os.Mkdir(dir, 0o777); err == nil {
			return dir, nil
		} else if !errors.Is(err, fs.ErrExist) {
			return "", fmt.Errorf("making the run folder: %w; choose another place with --out", err)
		}
	}
}

// fileName keeps the letters and digits of a name, in any script.
func fileName(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) })
	runes := []rune(strings.Join(words, "-"))
	if len(runes) == 0 {
		return "run"
	}
	return strings.TrimSuffix(string(runes[:min(len(runes), maxNameRunes)]), "-")
}

// discardFolder undoes a run that never began, so that the same command can be
// tried again. The nodes' logs stay, since they may say why.
func discardFolder(dir string, existed bool) {
	for _, file := range []string{scenarioFile, historyFile, latencyFile} {
		_ = os.Remove(filepath.Join(dir, file))
	}
	// Remove refuses a folder that is not empty.
	_ = os.Remove(filepath.Join(dir, logsFolder))
	if !existed {
		_ = os.Remove(dir)
	}
	if filepath.Dir(dir) == defaultParent {
		_ = os.Remove(defaultParent)
	}
}
