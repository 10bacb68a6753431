// Package known owns the known-failures file: the cases that a broker is not
// yet expected to pass, one full name a line.
package known

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

// maxStrays bounds the output, and the search for suggestions, when the file is something else altogether.
const maxStrays = 20

var comment = regexp.MustCompile(`(^|\s)#.*`)

// List is a file that has been read. The zero List has no entries.
type List struct {
	// Strays are sentences about lines that name no case.
	Strays []string
	// Warnings are about the file's encoding.
	Warnings []string

	entries map[string]yamlfile.Position
}

// Read reads the file at path against the whole suite. An empty path gives the zero List.
func Read(path string, suite []check.Case) (List, error) {
	if path == "" {
		return List{}, nil
	}
	lines, warnings, err := yamlfile.ReadLines(path)
	if err != nil {
		return List{}, err
	}
	var names []string
	byKey := map[string]string{}
	for _, c := range suite {
		names, byKey[key(c.ID())] = append(names, c.ID()), c.ID()
	}
	list, strays := List{Warnings: warnings, entries: map[string]yamlfile.Position{}}, 0
	for _, line := range lines {
		text := strings.TrimSpace(comment.ReplaceAllString(line.Text, ""))
		if name, found := byKey[key(text)]; found {
			list.entries[name] = line.Position
		} else if text != "" {
			if strays++; strays <= maxStrays {
				list.Strays = append(list.Strays, fmt.Sprintf("%s: no case is named %.200q; %s", line.Position, text, suggest(text, names)))
			}
		}
	}
	if strays > maxStrays {
		list.Strays = append(list.Strays, fmt.Sprintf("%s: %d more lines name no case.", path, strays-maxStrays))
	}
	return list, nil
}

// key lets a name be pasted from go test, which turns spaces into underscores.
func key(name string) string {
	return strings.Join(strings.Fields(strings.ReplaceAll(name, "_", " ")), " ")
}

func suggest(text string, names []string) string {
	nearest, found := yamlfile.Nearest(text, names)
	// The line may lack its area, or have a Go test's name before it.
	for _, name := range names {
		if strings.HasSuffix(key(name), "/"+key(text)) || strings.HasSuffix(key(text), "/"+key(name)) {
			nearest, found = name, true
		}
	}
	if found {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return `remove the line, or take the name from "brokerlab conform --list".`
}

// Has reports whether the file lists a case.
func (l List) Has(name string) bool {
	_, listed := l.entries[name]
	return listed
}

// NowPasses returns a sentence if the case is listed and passed, and otherwise nothing.
func (l List) NowPasses(c result.Case) string {
	if at, listed := l.entries[c.Name]; listed && c.Status == result.CasePass {
		return fmt.Sprintf("%s: %q now passes; remove the line.", at, c.Name)
	}
	return ""
}
