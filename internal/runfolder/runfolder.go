// Package runfolder owns where a run's files go, and that no run overwrites another.
package runfolder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/brokerlab/brokerlab/internal/badinput"
)

const (
	// Logs is the folder, inside a run's, that the nodes write to.
	Logs = "logs"

	defaultParent = "brokerlab-runs"
	maxNameRunes  = 40
)

// reportFiles are in the folder of every kind of run.
var reportFiles = []string{"result.json", "report.html", "junit.xml", "summary.md"}

// Folder is one run's folder.
type Folder struct {
	Dir     string
	existed bool
	files   []string
}

// Make makes the folder that was asked for, or a new one named after the run.
// Files are those that the run will write besides its reports.
func Make(asked, name string, files ...string) (Folder, error) {
	_, statErr := os.Stat(asked)
	dir, err := makeDir(asked, name, slices.Concat(reportFiles, files))
	return Folder{Dir: dir, existed: statErr == nil, files: files}, err
}

func makeDir(asked, name string, runFiles []string) (string, error) {
	if asked != "" {
		for _, file := range runFiles {
			if _, err := os.Lstat(filepath.Join(asked, file)); err == nil {
				return "", badinput.Mark(fmt.Errorf("%s already holds %s, which a run would overwrite; choose another --out", asked, file))
			}
		}
		if err := os.MkdirAll(asked, 0o777); err != nil {
			return "", badinput.Mark(fmt.Errorf("making the run folder: %w", err))
		}
		return asked, nil
	}
	if err := os.MkdirAll(defaultParent, 0o777); err != nil {
		return "", fmt.Errorf("making the run folder: %w; choose another place with --out", err)
	}
	base := filepath.Join(defaultParent, FileName(name)+time.Now().Format("-20060102-150405"))
	for n, dir := 2, base; ; n, dir = n+1, fmt.Sprintf("%s-%d", base, n) {
		if err := os.Mkdir(dir, 0o777); err == nil {
			return dir, nil
		} else if !errors.Is(err, fs.ErrExist) {
			return "", fmt.Errorf("making the run folder: %w; choose another place with --out", err)
		}
	}
}

// FileName keeps the letters and digits of a name, in any script.
func FileName(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) })
	runes := []rune(strings.Join(words, "-"))
	if len(runes) == 0 {
		return "run"
	}
	return strings.TrimSuffix(string(runes[:min(len(runes), maxNameRunes)]), "-")
}

// Discard undoes a run that never began, so that the same command can be
// tried again. The nodes' logs stay, since they may say why.
func (f Folder) Discard() {
	for _, file := range f.files {
		_ = os.Remove(filepath.Join(f.Dir, file))
	}
	// Remove refuses a folder that is not empty.
	_ = os.Remove(filepath.Join(f.Dir, Logs))
	if !f.existed {
		_ = os.Remove(f.Dir)
	}
	if filepath.Dir(f.Dir) == defaultParent {
		_ = os.Remove(defaultParent)
	}
}
