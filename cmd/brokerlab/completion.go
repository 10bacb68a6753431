package main

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/brokerlab/brokerlab/ci/scenario"
)

var systemNames = []string{"reference", "kafka", "rabbitmq", "redis", "redis-sentinel", "redis-cluster", "nats", "http"}

// flagValues are what the shell offers for a flag of any command.
var flagValues = map[string][]string{
	"acks": {"0", "1", "all"}, "arrivals": {"even", "poisson"}, "compression": {"none", "gzip", "snappy", "lz4", "zstd"},
	"delivery": {"at-most-once", "at-least-once", "exactly-once"}, "durability": {"none", "disk", "replicated"},
	"mechanism": {"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"}, "pattern": {"log", "queue", "pubsub", "pipeline"},
	"require": {"no-loss", "no-duplicates", "order", "fresh-reads"}, "runtime": {"process", "container"},
	"shape": {"constant", "ramp", "steps", "bursts"}, "suite": {"kafka", "semantics"},
	"target": systemNames, "baseline": systemNames, "candidate": systemNames,
}

// addCompletion adds the command that prints a shell's script, and tells it the values of arguments and flags.
func addCompletion(root *cobra.Command) {
	for _, cmd := range root.Commands() {
		if strings.HasSuffix(cmd.Use, "[SCENARIO]") || cmd.Name() == "scenarios" {
			cmd.ValidArgsFunction = completeScenario
		}
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if values := flagValues[f.Name]; values != nil {
				// It fails only for a flag that does not exist or has been through here.
				_ = cmd.RegisterFlagCompletionFunc(f.Name, cobra.FixedCompletions(values, cobra.ShellCompDirectiveDefault))
			}
		})
	}
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	completion.Example = `  source <(brokerlab completion bash)
  brokerlab completion zsh > "${fpath[1]}/_brokerlab"
  brokerlab completion fish > ~/.config/fish/completions/brokerlab.fish`
}

// completeScenario leaves the shell to offer files where no name matches.
func completeScenario(_ *cobra.Command, args []string, typed string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	for _, b := range scenario.Builtins() {
		if strings.HasPrefix(b.Name, typed) {
			names = append(names, cobra.CompletionWithDesc(b.Name, b.Summary))
		}
	}
	return names, cobra.ShellCompDirectiveDefault
}
