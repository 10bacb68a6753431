package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/yamlfile"
	"github.com/brokerlab/brokerlab/linearizability"
)

// mutant is the reference broker with one bug.
type mutant struct {
	name string
	// bug says what is wrong, and source where a real system had it.
	bug, source string
	// replaces, if set, names a published bug that this broker's design rules out, and says why.
	replaces string
	edits    []edit

	trial trial
	// anomaly is what a scenario must find, with no excuse for it. A conformance case must fail.
	anomaly linearizability.Anomaly
}

// edit replaces text that occurs exactly once in a file under broker/internal.
// Nothing else can be edited, so every build has the same harness.
type edit struct{ file, old, new string }

func catalogue() []mutant {
	return slices.Concat(replicationMutants, storageMutants, producerMutants, consumerMutants, transactionMutants)
}

// choose returns them all if there is no name.
func choose(names []string) (chosen []mutant, err error) {
	all := catalogue()
	if len(names) == 0 {
		return all, nil
	}
	var known []string
	for _, m := range all {
		if known = append(known, m.name); slices.Contains(names, m.name) {
			chosen = append(chosen, m)
		}
	}
	for _, name := range names {
		if strings.HasPrefix(name, "-") {
			return nil, fmt.Errorf("put %s before the names", name)
		} else if !slices.Contains(known, name) {
			return nil, fmt.Errorf("no mutant %q; %s", name, yamlfile.Suggest(name, known))
		}
	}
	return chosen, nil
}

func (m mutant) describe() string {
	text := fmt.Sprintf("%s (%s)\n    %s\n", m.name, m.source, m.bug)
	if m.replaces != "" {
		text += fmt.Sprintf("    In place of: %s\n", m.replaces)
	}
	if m.trial.scenario == "" {
		return text + fmt.Sprintf("    Fails the case %q.", m.trial.conformance)
	}
	return text + fmt.Sprintf("    Shows as %s in %s.", m.anomaly, m.trial.scenario)
}

// apply returns the new text of each file that it edits, by its path.
func (m mutant) apply(root string) (map[string]string, error) {
	texts := map[string]string{}
	for _, e := range m.edits {
		if !filepath.IsLocal(e.file) {
			return nil, fmt.Errorf("%s is not under broker/internal", e.file)
		}
		path := filepath.Join(root, "broker", "internal", e.file)
		text, edited := texts[path]
		if !edited {
			original, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			text = strings.ReplaceAll(string(original), "\r\n", "\n")
		}
		if n := strings.Count(text, e.old); n != 1 {
			return nil, fmt.Errorf("%s has %q %d times, and must have it once", e.file, e.old, n)
		}
		texts[path] = strings.Replace(text, e.old, e.new, 1)
	}
	return texts, nil
}
