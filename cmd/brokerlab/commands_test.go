package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/brokerlab/brokerlab/ci/scenario"
	"github.com/brokerlab/brokerlab/internal/testenv"
)

func TestTheCommandsAndFlagsAreThoseReleased(t *testing.T) {
	var lines []string
	for _, cmd := range newRootCommand().Commands() {
		lines = append(lines, cmd.Name())
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			lines = append(lines, fmt.Sprintf("%s --%s %s", cmd.Name(), f.Name, f.Value.Type()))
		})
	}
	testenv.Released(t, "testdata/released-flags.txt", lines)
}

func TestEveryCommandHasAnExample(t *testing.T) {
	root := newRootCommand()
	for _, cmd := range append(root.Commands(), root) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has none", cmd.CommandPath())
		}
	}
}

func TestTheShellIsOfferedScenariosAndValues(t *testing.T) {
	t.Parallel()
	for typed, want := range map[string]string{"run failo": "failover\t", "gate --compression z": "zstd\n", "conform --target r": "reference\n"} {
		if _, got, _ := brokerlab(t, t.TempDir(), strings.Fields("__complete "+typed)...); !strings.Contains(got, want) {
			t.Errorf("%q is completed with %q", typed, got)
		}
	}
}

func TestEveryValueOnOfferIsKnown(t *testing.T) {
	for _, k := range keyFlags {
		refusal := func(value string) string {
			target := scenario.Override{Key: "target", Value: "kafka"}
			if k.name == "mechanism" {
				target.Value = "kafka://127.0.0.1:1"
			}
			_, err := scenario.Load(scenario.Source{Overrides: []scenario.Override{target, {Key: k.key, Value: value}}})
			return fmt.Sprint(err)
		}
		for _, value := range flagValues[k.name] {
			// A value may be refused for what else it needs, but not as an unknown word is.
			if got := refusal(value); got == strings.ReplaceAll(refusal("qqqq"), "qqqq", value) {
				t.Errorf("--%s %s: %s", k.name, value, got)
			}
		}
	}
}
