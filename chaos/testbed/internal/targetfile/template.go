package targetfile

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

// everySetting repeats the line or the argument that it stands in.
const everySetting = "settings"

// placeholder matches an escape, a placeholder, or the start of one that never ends.
var placeholder = regexp.MustCompile(`\$\$\{|\$\{[^{}\n]*\}|\$\{`)

// template is text with placeholders, and the place where it was written.
type template struct{ *yamlfile.Node }

// scope is what placeholders stand for in one process.
type scope struct {
	values   map[string]string
	settings map[string]string
	// used collects the placeholders that were met.
	used map[string]bool
}

// text expands a value that may have several lines.
func (s scope) text(t template) (string, error) {
	var out []string
	for i, line := range strings.Split(t.Text, "\n") {
		lines, err := s.repeat(line, t.TextLine(i))
		if err != nil {
			return "", err
		}
		out = append(out, lines...)
	}
	return strings.Join(out, "\n"), nil
}

func (s scope) arguments(templates []template) (out []string, err error) {
	for i, t := range templates {
		if i > 0 && templates[i-1].Text == "-c" && strings.Contains(t.Text, "${settings}") && strings.Contains(t.Text, " ") && !strings.Contains(t.Text, "\n") {
			return nil, t.Errorf(`this script would be repeated for each setting, and a shell runs only the first; write "$@" in it, and then the arguments sh and ${settings}`)
		}
		more := make([]string, 1)
		if strings.Contains(t.Text, "\n") {
			more[0], err = s.text(t)
		} else {
			more, err = s.repeat(t.Text, t.Position)
		}
		if err != nil {
			return nil, err
		}
		out = append(out, more...)
	}
	return out, nil
}

// repeat expands a line once, or once for each setting if it holds ${settings}.
func (s scope) repeat(line string, at yamlfile.Position) (lines []string, err error) {
	once, repeats, err := s.fill(line, "")
	if err != nil {
		return nil, at.Errorf("%w", err)
	}
	if !repeats {
		return []string{once}, nil
	}
	for _, name := range slices.Sorted(maps.Keys(s.settings)) {
		// The first pass met every error.
		filled, _, _ := s.fill(line, name+"="+s.settings[name])
		lines = append(lines, filled)
	}
	return lines, nil
}

// fill makes one pass, so that no value is itself taken for a placeholder.
func (s scope) fill(line, setting string) (filled string, repeats bool, err error) {
	filled = placeholder.ReplaceAllStringFunc(line, func(match string) string {
		switch match {
		case "$${":
			return "${"
		case "${":
			err = cmp.Or(err, errUnclosed)
			return ""
		}
		name := strings.TrimSpace(match[2 : len(match)-1])
		s.used[name] = true
		if name == everySetting {
			repeats = true
			return setting
		}
		value, lookupErr := s.lookup(name)
		err = cmp.Or(err, lookupErr)
		return value
	})
	return filled, repeats, err
}

var errUnclosed = errors.New("a placeholder has no closing brace; add it, or write $${ for the text itself")

func (s scope) lookup(name string) (string, error) {
	if value, found := s.values[name]; found {
		return value, nil
	}
	if variable, isEnv := strings.CutPrefix(name, "env."); isEnv {
		variable, fallback, hasFallback := strings.Cut(variable, ":-")
		if value := os.Getenv(variable); value != "" || hasFallback {
			return cmp.Or(value, fallback), nil
		}
		return "", fmt.Errorf("the environment variable %.60s is not set; set it, or give a default as in ${env.%.60[1]s:-value}", variable)
	}
	if setting, isSetting := strings.CutPrefix(name, "setting."); isSetting {
		if value, found := s.settings[setting]; found {
			return value, nil
		}
		return "", fmt.Errorf("the setting %.60q has no value; give it a default under settings", setting)
	}
	return "", fmt.Errorf("unknown placeholder %.60q; %s", "${"+name+"}", s.suggest(name))
}

func (s scope) suggest(name string) string {
	names := append(slices.Sorted(maps.Keys(s.values)), everySetting)
	nearest, found := yamlfile.Nearest(name, names)
	switch {
	case strings.HasPrefix(name, "port.") && !strings.HasPrefix(nearest, "port."):
		return "list that name under ports"
	case name != "" && name == strings.ToUpper(name) && !strings.EqualFold(name, nearest):
		return fmt.Sprintf("write ${env.%.60s} for brokerlab's environment, or $${ to leave it to the program", name)
	case found:
		return "did you mean ${" + nearest + "}?"
	default:
		return yamlfile.Suggest(name, names)
	}
}
