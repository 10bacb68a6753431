package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
)

const (
	module = "github.com/brokerlab/brokerlab"
	// unedited is the name of the build without a bug.
	unedited = "unedited"
)

// workshop builds mutants of the checkout at root. Each has a folder in dir.
type workshop struct {
	root, dir string
	keep      bool
	// building is held by one build at a time, since more would starve the trials.
	building sync.Mutex
}

func newWorkshop(ctx context.Context, keep bool) (*workshop, error) {
	root, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	if err != nil {
		return nil, fmt.Errorf("finding the source of %s: %w; run this from a checkout", module, err)
	}
	dir, err := os.MkdirTemp("", "brokerlab-mutants-")
	return &workshop{root: strings.TrimSpace(string(root)), dir: dir, keep: keep}, err
}

// overlay writes the edited files, and returns the flag that puts them in a build and their packages.
func (w *workshop) overlay(m mutant) (flag string, packages []string, err error) {
	texts, err := m.apply(w.root)
	if err != nil {
		return "", nil, err
	}
	dir := filepath.Join(w.dir, m.name)
	err = os.MkdirAll(dir, 0o777)
	replace := map[string]string{}
	for path, text := range texts {
		pkg := filepath.Dir(path)
		replace[path], packages = filepath.Join(dir, filepath.Base(pkg)+"-"+filepath.Base(path)), append(packages, pkg)
		err = errors.Join(err, os.WriteFile(replace[path], []byte(text), 0o666))
	}
	list, _ := json.Marshal(map[string]map[string]string{"Replace": replace}) // Strings always encode.
	file := filepath.Join(dir, "overlay.json")
	return "-overlay=" + file, packages, errors.Join(err, os.WriteFile(file, list, 0o666))
}

// compile links nothing, and so is cheap.
func (w *workshop) compile(ctx context.Context, m mutant) error {
	flag, packages, err := w.overlay(m)
	if err != nil {
		return err
	}
	return w.goBuild(ctx, append([]string{flag}, packages...)...)
}

// build returns a brokerlab command whose reference broker is the mutant.
func (w *workshop) build(ctx context.Context, m mutant) (binary string, err error) {
	flag, _, err := w.overlay(m)
	if err != nil {
		return "", err
	}
	binary = filepath.Join(w.dir, m.name, "brokerlab")
	if runtime.GOOS == "windows" {
		binary += ".exe"
	}
	// Debugging data is a third of the time that linking takes.
	return binary, w.goBuild(ctx, flag, "-ldflags=-s -w", "-o", binary, module+"/cmd/brokerlab")
}

func (w *workshop) goBuild(ctx context.Context, args ...string) error {
	w.building.Lock()
	defer w.building.Unlock()
	cmd := exec.CommandContext(ctx, "go", append([]string{"build"}, args...)...)
	// An interrupted build leaves its scratch files, which thus go with the folder.
	cmd.Dir, cmd.Env = w.root, append(os.Environ(), "GOTMPDIR="+w.dir)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, strings.TrimSpace(string(out)))
	}
	return nil
}

// discard frees the disk of what is no evidence. The rest goes with the whole folder.
func (w *workshop) discard(path string) {
	if !w.keep {
		_ = os.RemoveAll(path)
	}
}
