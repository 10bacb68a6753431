package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/internal/inert"
	"github.com/brokerlab/brokerlab/internal/runfolder"
	"github.com/brokerlab/brokerlab/reports"
)

func newReportCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "report DIR...",
		Short: "Render a saved run again, or compare several",
		Long: "With one folder, render its reports again. With up to six runs, overlay them and show\n" +
			"which settings differ. With several gates, chart their history.",
		Example: "  brokerlab report brokerlab-runs/steady-20260102-150405 --out site\n" +
			"  brokerlab report saved/kafka saved/reference",
		RunE: func(_ *cobra.Command, args []string) error {
			switch len(args) {
			case 0:
				return badInput(errors.New("report takes a run folder, or several to compare"))
			case 1:
				return classify(renderAgain(args[0], cmp.Or(out, args[0])))
			default:
				return classify(compareFolders(args, out))
			}
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "the `folder` to write to (default: the run folder, or for several a new one in brokerlab-runs)")
	return cmd
}

func renderAgain(dir, outDir string) error {
	if err := reports.Render(dir, outDir); err != nil {
		return err
	}
	return summarise(dir, outDir)
}

func compareFolders(dirs []string, outDir string) (err error) {
	if outDir == "" {
		var folder runfolder.Folder
		if folder, err = runfolder.Make("", "comparison"); err != nil {
			return err
		}
		outDir = folder.Dir
		defer func() {
			if err != nil {
				folder.Discard()
			}
		}()
	}
	if err := reports.Compare(os.Stdout, dirs, outDir, wantsColor(os.Stdout)); err != nil {
		return err
	}
	return pointToReport(outDir)
}

func pointToReport(outDir string) error {
	_, err := fmt.Printf("\nReport: %s\n", inert.Line(filepath.Join(outDir, "report.html")))
	return err
}
