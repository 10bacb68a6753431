package api

import (
	"fmt"
	"os"
	"regexp"
	"testing"
)

var manualRow = regexp.MustCompile(`(?m)^\| ([A-Z][A-Za-z]+) \| (\d+(?:–\d+)?) \|`)

func TestTheManualListsEveryRequestWithItsVersions(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/reference-broker.md")
	if err != nil {
		t.Fatal(err)
	}
	section := regexp.MustCompile(`(?s)\n## Requests\n.*?\n## `).Find(manual)
	listed := map[string]string{}
	for _, row := range manualRow.FindAllStringSubmatch(string(section), -1) {
		listed[row[1]] = row[2]
	}
	for _, r := range routes() {
		want := fmt.Sprint(r.minVersion)
		if r.maxVersion > r.minVersion {
			want += fmt.Sprintf("–%d", r.maxVersion)
		}
		// The library and Kafka differ in the case of "Id".
		name := regexp.MustCompile(`ID$`).ReplaceAllString(r.key.Name(), "Id")
		if listed[name] != want {
			t.Errorf("docs/reference-broker.md gives %s the versions %q, and it has %s", name, listed[name], want)
		}
		delete(listed, name)
	}
	for extra := range listed {
		t.Errorf("docs/reference-broker.md lists %s, which is not served", extra)
	}
}
