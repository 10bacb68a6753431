package testenv

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// Released holds what users can rely on now to a file's list of what they could before. It fails
// for a line that is gone. It fails for a new one too, unless BROKERLAB_RELEASE is 1, which adds it.
func Released(tb testing.TB, path string, now []string) {
	tb.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	listed := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	for _, line := range listed {
		if !slices.Contains(now, line) {
			tb.Errorf("this was released, and is gone or has changed: %s", line)
		}
	}
	added := slices.DeleteFunc(slices.Clone(now), func(line string) bool { return slices.Contains(listed, line) })
	switch {
	case len(added) == 0:
	case os.Getenv("BROKERLAB_RELEASE") == "1":
		all := slices.Sorted(slices.Values(slices.Concat(listed, added)))
		if err := os.WriteFile(path, []byte(strings.Join(all, "\n")+"\n"), 0o666); err != nil {
			tb.Fatal(err)
		}
	default:
		tb.Errorf("these are new, and would have to be kept for good; to add them to %s, run this test with BROKERLAB_RELEASE=1:\n%s", path, strings.Join(added, "\n"))
	}
}
