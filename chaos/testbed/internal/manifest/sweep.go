package manifest

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

const (
	maxManifestBytes = 16 << 20
	// giveUpAfter bounds how long a manifest waits for an engine that may never return.
	giveUpAfter = 30 * 24 * time.Hour
)

var manifestName = regexp.MustCompile(`^[0-9a-f]{16}\.jsonl$`)

// ClearEngine removes from the engine at an address whatever bears a run's id.
type ClearEngine func(ctx context.Context, address, id string) error

// Sweep clears up after every dead run in dir. What it cannot clear now stays
// listed for the next sweep, and is no reason to keep a new run from starting.
func Sweep(ctx context.Context, dir string, clearEngine ClearEngine) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		info, err := e.Info()
		if err != nil || !manifestName.MatchString(e.Name()) || !info.Mode().IsRegular() || !owned(info) || ctx.Err() != nil {
			continue
		}
		file, err := openLocked(filepath.Join(dir, e.Name()), os.O_RDONLY)
		if err != nil {
			continue
		}
		dead := &Manifest{id: strings.TrimSuffix(e.Name(), extension), file: file}
		err = dead.clear(ctx, clearEngine)
		if err == nil || time.Since(info.ModTime()) > giveUpAfter {
			// Where that is possible it goes while it is locked, so that Create can tell.
			_ = os.Remove(file.Name())
			err = nil
		}
		dead.Close(err == nil)
	}
}

func (m *Manifest) clear(ctx context.Context, clearEngine ClearEngine) error {
	var folder, engine string
	groups := map[int]bool{}
	for lines := bufio.NewScanner(io.LimitReader(m.file, maxManifestBytes)); lines.Scan(); {
		var e entry
		switch err := json.Unmarshal(lines.Bytes(), &e); {
		case err != nil:
			// The other lines of a damaged manifest are still good.
		case e.Version > formatVersion:
			return errors.New("a later brokerlab wrote it")
		case e.Folder != "":
			folder = e.Folder
		case e.Engine != "":
			engine = e.Engine
		case e.Group > 1:
			groups[e.Group] = true
		}
	}
	killMarked(groups, m.Mark())
	var err error
	if engine != "" {
		err = clearEngine(ctx, engine, m.id)
	}
	return errors.Join(err, m.removeFolder(folder))
}

func (m *Manifest) removeFolder(dir string) error {
	if !filepath.IsAbs(dir) || dir != filepath.Clean(dir) || filepath.Base(dir) != folderOf(m.id) {
		return nil
	}
	info, err := os.Lstat(dir)
	if errors.Is(err, fs.ErrNotExist) || err == nil && (!info.IsDir() || !owned(info)) {
		return nil
	}
	return os.RemoveAll(dir)
}
