package main

import (
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/ci/scenario"
	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

func newScenariosCommand() *cobra.Command {
	var hunts bool
	cmd := &cobra.Command{
		Use:   "scenarios [NAME]",
		Short: "List the built-in scenarios, or print one to start your own from",
		Example: `  brokerlab scenarios
  brokerlab scenarios --hunts
  brokerlab scenarios steady > mine.yaml`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 1 {
				return printScenario(args[0])
			}
			return listScenarios(hunts)
		},
	}
	cmd.Flags().BoolVar(&hunts, "hunts", false, "list those that each set a trap for a known bug")
	return cmd
}

func listScenarios(hunts bool) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	others := 0
	for _, b := range scenario.Builtins() {
		if strings.HasPrefix(b.Name, "hunt-") == hunts {
			fmt.Fprintf(table, "%s\t%s\n", b.Name, b.Summary)
		} else {
			others++
		}
	}
	if !hunts {
		fmt.Fprintf(table, "hunt-...\t%d more, which each set a trap for a known bug. --hunts lists them.\n", others)
	}
	return classify(table.Flush())
}

func printScenario(name string) error {
	var names []string
	for _, b := range scenario.Builtins() {
		if b.Name == name {
			_, err := os.Stdout.Write(b.Text)
			return classify(err)
		}
		names = append(names, b.Name)
	}
	return badInput(fmt.Errorf("no built-in scenario %q; %s", name, yamlfile.Suggest(name, names)))
}
