package spec

import (
	"fmt"
	"slices"

	"github.com/brokerlab/brokerlab/internal/login"
	"github.com/brokerlab/brokerlab/internal/target"
	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

// layer says where a value came from. Later layers win.
type layer int

const (
	defaultLayer layer = iota
	fileLayer
	driverLayer
	flagLayer
)

// entry is one value for one key, still as text.
type entry struct {
	key   string
	text  string
	layer layer
	// node stands in for the text of a file's faults, so that an error can name their lines.
	node *yamlfile.Node
	// place is what an error blames: "file:line: key", or a flag.
	place string
	// refusal, if set, is why the run cannot use this value. It is an error only
	// if no later entry replaces it.
	refusal string
	// warning, likewise, is given only if this value is the one in force.
	warning string
}

func (e entry) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", e.place, fmt.Errorf(format, args...))
}

// draft collects the entries of every layer. Values are judged only after that,
// so a flag can rescue a file, and an error still blames whoever set the value.
type draft struct {
	entries  []entry
	warnings []string

	defaultName string
	// scenarioDir is the folder of the scenario file, or empty for a built-in.
	scenarioDir string
	// openMessaging is set when the scenario is an OpenMessaging workload file.
	openMessaging bool
	// login is what properties gave, and urlLogin what the target's URL held.
	login    login.Settings
	urlLogin target.Login
}

func newDraft() *draft {
	d := &draft{}
	for _, k := range keysOf(&Scenario{}) {
		if k.fallback != "" {
			d.set(entry{key: k.name, text: k.fallback, layer: defaultLayer, place: "the default " + k.name})
		}
	}
	return d
}

func (d *draft) set(e entry) { d.entries = append(d.entries, e) }

func (d *draft) warnf(format string, args ...any) {
	d.warnings = append(d.warnings, fmt.Sprintf(format, args...))
}

// last returns the latest entry for any of the keys. For one key that is the
// value in force; for several that clash, it is the one to blame. With no such
// entry, the key of the result is empty.
func (d *draft) last(keys ...string) entry {
	for _, e := range slices.Backward(d.entries) {
		if slices.Contains(keys, e.key) {
			return e
		}
	}
	return entry{}
}

// isBuiltin reports whether a built-in scenario set the entry.
func (d *draft) isBuiltin(e entry) bool { return e.layer == fileLayer && d.scenarioDir == "" }

// given reports whether the user set the key.
func (d *draft) given(key string) bool { return d.last(key).layer != defaultLayer }
