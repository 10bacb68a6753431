package settings

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// manualRow matches a row that begins with a setting's names, of which it has one or two, and its default.
var manualRow = regexp.MustCompile("(?m)^\\| (?:`([a-z0-9.]+)` )?\\| (?:`([a-z0-9.]+)` |(same) )?\\| `([^`]*)`")

func TestTheManualListsEverySettingWithItsDefault(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/reference-broker.md")
	if err != nil {
		t.Fatal(err)
	}
	type names struct{ broker, topic string }
	type entry struct {
		fallback string
		inert    bool
	}
	listed := map[names]entry{}
	for section := range strings.SplitSeq(string(manual), "\n#") {
		heading, _, _ := strings.Cut(section, "\n")
		for _, row := range manualRow.FindAllStringSubmatch(section, -1) {
			if row[3] != "" {
				row[2] = row[1]
			}
			listed[names{row[1], row[2]}] = entry{row[4], strings.Contains(heading, "no effect")}
		}
	}
	for _, s := range table {
		want := entry{cmp.Or(s.fallback, `""`), slices.ContainsFunc(inertTable, func(inert setting) bool { return inert.name() == s.name() })}
		switch got, found := listed[names{s.broker, s.topic}]; {
		case !found:
			t.Errorf("docs/reference-broker.md has no row for %s", s.name())
		case got != want && (s.broker != "fetch.path" || vfs.HasSendfile):
			t.Errorf("docs/reference-broker.md has %s as %+v, and it is %+v", s.name(), got, want)
		}
		delete(listed, names{s.broker, s.topic})
	}
	for extra := range listed {
		t.Errorf("docs/reference-broker.md lists %v, which is no setting", extra)
	}
}
