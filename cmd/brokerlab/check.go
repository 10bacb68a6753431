package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/internal/inert"
	"github.com/brokerlab/brokerlab/linearizability"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

type checkFlags struct {
	require      []string
	out, convert string
}

func newCheckCommand() *cobra.Command {
	var flags checkFlags
	cmd := &cobra.Command{
		Use:   "check HISTORY",
		Short: "Check a saved history, or one that another program wrote",
		Long: `Check a history against the promise that it states.

HISTORY is a run folder, a history.bin, or a JSON Lines file such as:

  {"brokerlab_history": 1, "delivery": "at-least-once"}
  {"type": "send", "time": 0.10, "process": "web", "msg": "order-1"}
  {"type": "complete", "time": 0.12, "msg": "order-1", "outcome": "ok"}
  {"type": "read", "time": 0.15, "process": "worker", "msg": "order-1"}
  {"type": "caught-up", "time": 5}
  {"type": "end"}

docs/history.md describes that form.`,
		Example: `  brokerlab check orders.jsonl --require no-duplicates
  brokerlab check brokerlab-runs/steady-20260102-150405 --convert steady.jsonl`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return badInput(errors.New("check takes one history file or run folder"))
			}
			return checkHistory(cmd, args[0], flags)
		},
	}
	cmd.Flags().StringSliceVar(&flags.require, "require", nil, "`guarantees` to demand whatever was promised: no-loss,no-duplicates,order,fresh-reads")
	cmd.Flags().StringVar(&flags.out, "out", "", "a `folder` for the findings as JSON, and porcupine's pictures")
	cmd.Flags().StringVar(&flags.convert, "convert", "", "do not check, but write the history to a new `file`: NAME.jsonl or NAME.bin")
	cmd.MarkFlagsMutuallyExclusive("convert", "require")
	cmd.MarkFlagsMutuallyExclusive("convert", "out")
	return cmd
}

func checkHistory(cmd *cobra.Command, path string, flags checkFlags) error {
	required, err := parseRequirements(flags.require)
	if err != nil {
		return badInput(err)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, "history.bin")
	}
	h, err := history.Open(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return badInput(err)
	} else if err != nil {
		return historyError(path, err)
	}
	defer h.Close() //nolint:errcheck // It is only read.
	if flags.convert != "" {
		return convertHistory(h, path, flags.convert)
	}

	ctx, release := untilSignal(cmd.Context())
	defer release()
	h.Header.Promise = h.Header.Promise.Require(required...)
	report, err := linearizability.Check(ctx, h, linearizability.Options{})
	if err != nil {
		return historyError(path, err)
	}
	for _, line := range slices.Concat(h.Header.Promise.Text, report.Lines()) {
		fmt.Fprintln(cmd.OutOrStdout(), inert.Line(line))
	}
	if flags.out != "" {
		paths, err := report.Save(flags.out)
		if err != nil {
			return classify(fmt.Errorf("saving the findings: %w", err))
		}
		fmt.Fprintln(cmd.ErrOrStderr(), "Saved", inert.Line(strings.Join(paths, ", ")))
	}
	return exitFor(report.Verdict)
}

func parseRequirements(names []string) (required []history.Requirement, err error) {
	known := []history.Requirement{history.RequireNoLoss, history.RequireNoDuplicates, history.RequireOrder, history.RequireFreshReads}
	for _, name := range names {
		r := history.Requirement(strings.TrimSpace(name))
		if !slices.Contains(known, r) {
			return nil, fmt.Errorf("--require: unknown guarantee %q; use no-loss, no-duplicates, order or fresh-reads", name)
		}
		required = append(required, r)
	}
	return required, nil
}

func historyError(path string, err error) error {
	if err = fmt.Errorf("%s: %w", path, err); errors.Is(err, history.ErrMalformed) {
		return badInput(err)
	}
	return classify(err)
}

func convertHistory(h *history.Reader, from, to string) error {
	write, known := map[string]func(io.Writer) error{".jsonl": h.WriteJSON, ".bin": h.WriteCompact}[filepath.Ext(to)]
	if !known {
		return badInput(fmt.Errorf("--convert: %s must end in .jsonl or .bin", to))
	}
	// A history cannot be recorded again, so none is ever overwritten.
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return badInput(fmt.Errorf("--convert: %w", err))
	}
	if err := errors.Join(write(file), file.Close()); err != nil {
		return historyError(from, errors.Join(err, os.Remove(to)))
	}
	return nil
}
