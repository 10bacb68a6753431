// Package reports owns the ways in which a saved run is shown: an HTML page,
// JUnit XML, Markdown and a terminal summary. It reads only the run folder, so
// a report can be rendered again at any time.
package reports

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/brokerlab/brokerlab/internal/inert"
	"github.com/brokerlab/brokerlab/internal/result"
)

// ErrBadResult is wrapped by errors that are the fault of the input: a run
// folder that is missing, or whose result.json cannot be understood.
var ErrBadResult = errors.New("bad result")

// document is a saved result of any kind, ready to be shown.
type document interface {
	files() []file
	summary(color bool) string
}

type file struct {
	name  string
	write func(io.Writer) error
}

func load(dir string) (document, error) {
	if result.IsStudy(dir) {
		return loadStudy(dir)
	}
	if result.IsConformance(dir) {
		return loadConformance(dir)
	}
	return loadRun(dir)
}

func badResult(err error) error { return fmt.Errorf("%w: %s", ErrBadResult, inert.Line(err.Error())) }

// Render reads result.json in runDir and writes report.html, junit.xml and, except
// for the kafka conformance suite, summary.md into outDir, which it creates if need be. The HTML
// page names the other files that runDir holds, so render after they are written.
func Render(runDir, outDir string) error {
	d, err := load(runDir)
	if err != nil {
		return err
	}
	return writeFiles(d, outDir)
}

func writeFiles(d document, outDir string) error {
	if err := os.MkdirAll(outDir, 0o755); err != nil {
		return fmt.Errorf("create the report folder: %w", err)
	}
	for _, file := range d.files() {
		var content bytes.Buffer
		if err := file.write(&content); err != nil {
			return fmt.Errorf("render %s: %w", file.name, err)
		}
		if err := os.WriteFile(filepath.Join(outDir, file.name), content.Bytes(), 0o644); err != nil {
			return fmt.Errorf("write the report: %w", err)
		}
	}
	return nil
}

// Summary writes a short account of the run in runDir, verdict first, that
// fits a terminal of 100 columns. With color it uses ANSI escape sequences.
func Summary(w io.Writer, runDir string, color bool) error {
	d, err := load(runDir)
	if err != nil {
		return err
	}
	return writeSummary(w, d, color)
}

func writeSummary(w io.Writer, d document, color bool) error {
	if _, err := io.WriteString(w, d.summary(color)); err != nil {
		return fmt.Errorf("write the summary: %w", err)
	}
	return nil
}
