package main

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/reports"
)

func newReportCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:     "report DIR",
		Short:   "Render a saved run again",
		Example: "  brokerlab report brokerlab-runs/steady-20260102-150405 --out site",
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return badInput(errors.New("report takes one run folder"))
			}
			outDir := cmp.Or(out, args[0])
			if err := reports.Render(args[0], outDir); err != nil {
				return classify(err)
			}
			return classify(summarise(args[0], outDir))
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "the `folder` to write to (default: the run folder)")
	return cmd
}
