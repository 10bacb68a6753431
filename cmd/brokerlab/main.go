// Command brokerlab tells how fast a message broker is and whether it kept its
// promises, in one run.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/internal/host"
	"github.com/brokerlab/brokerlab/internal/inert"
)

func main() {
	// A closed pipe must not kill the program before it has cleaned up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	err := newRootCommand().Execute()
	if err == nil {
		return
	}
	// What the commands did not classify is cobra's: a bad command, flag or argument.
	exit := exitError{code: exitBadInput, err: err}
	errors.As(err, &exit)
	if exit.err != nil {
		fmt.Fprintln(os.Stderr, "brokerlab:", inert.Line(strings.Join(strings.Fields(exit.err.Error()), " ")))
	}
	os.Exit(exit.code)
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "brokerlab",
		Short: "Measure a message broker and verify its promises, in one run",
		Long: `brokerlab measures a message broker and verifies every message, in one run.

Exit codes: 0 pass, 1 fail, 2 bad input, 3 could not run, 4 inconclusive.`,
		Example: `  brokerlab run failover
  brokerlab run --target kafka://localhost:9092 --rate 5000
  brokerlab help run`,
		Version:       host.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(flagError)
	root.AddCommand(newRunCommand(), newScenariosCommand(), newConformCommand(), newCheckCommand(), newReportCommand(), newServeCommand())
	root.AddCommand(newGateCommand(), newCapacityCommand(), newSweepCommand(), newMergeCommand())
	addCompletion(root)
	return root
}
