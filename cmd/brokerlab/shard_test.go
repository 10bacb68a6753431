package main

import (
	"strings"
	"testing"
)

func TestBadShardFlagsGetOneLine(t *testing.T) {
	t.Parallel()
	for says, args := range map[string][]string{
		"a value for each": {"run", "--shard="},
		"expected I/N":     {"run", "--shard=1", "--run-id=a", "--start-at=2030-01-02T15:04:05Z"},
		"and a zone":       {"run", "--shard=1/3", "--run-id=a", "--start-at=2030-01-02T15:04:05"},
		"runs already":     {"run", "--shard=1/3", "--run-id=a", "--start-at=2030-01-02T15:04:05Z"},
		"takes the run":    {"merge"},
		"no shard to":      {"merge", "nowhere"},
	} {
		dir := t.TempDir()
		code, _, stderr := brokerlab(t, dir, args...)
		if code != exitBadInput || strings.Count(stderr, "\n") != 1 || !strings.Contains(stderr, says) || len(namesIn(t, dir)) > 0 {
			t.Errorf("%q: exit %d with %q, want one line with %q", args, code, stderr, says)
		}
	}
}
