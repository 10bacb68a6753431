// Package reports owns the ways in which a saved run is shown. It reads only
// the run folder, so a report can be rendered again at any time.
package reports

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/brokerlab/brokerlab/internal/result"
)

// ErrBadResult is wrapped by errors that are the fault of the run folder.
var ErrBadResult = errors.New("bad result")

// Render writes the reports of the run in runDir into outDir.
func Render(runDir, outDir string) error {
	if _, err := result.Load(runDir); err != nil {
		return fmt.Errorf("%w: %w", ErrBadResult, err)
	}
	return os.MkdirAll(outDir, 0o755)
}

// Summary writes the terminal summary of the run in runDir to w.
func Summary(w io.Writer, runDir string, _ bool) error {
	r, err := result.Load(runDir)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrBadResult, err)
	}
	_, err = fmt.Fprintln(w, r.Verdict)
	return err
}
