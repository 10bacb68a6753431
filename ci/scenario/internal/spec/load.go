package spec

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/inert"
	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

// Override sets one scenario key from the command line.
type Override struct {
	// Flag, such as "--rate", is what an error blames.
	Flag string
	// Key is a dotted scenario key, such as "workload.rate". The key "target"
	// takes a system, a URL or the path of a target file.
	Key   string
	Value string
}

// Source is everything that a user gave for one run.
type Source struct {
	// Scenario is a built-in name or a path. Empty means "steady".
	Scenario string
	// Driver is the path of an OpenMessaging driver file, or empty.
	Driver    string
	Overrides []Override
	// WithoutLogin passes over the target's login, for a scenario that will not be run.
	WithoutLogin bool
}

// Load resolves a source: overrides win over the driver file, that over the
// scenario, and that over the defaults. Each warning, and the error, is one line
// that starts with the place to look at.
func Load(source Source) (s Scenario, warnings []string, err error) {
	d := newDraft()
	if err = d.readSource(source); err == nil {
		s, err = d.resolve()
	}
	if err != nil {
		return Scenario{}, nil, errors.New(inert.Line(err.Error()))
	}
	for _, warning := range d.warnings {
		warnings = append(warnings, inert.Line(warning))
	}
	return s, warnings, nil
}

func (d *draft) readSource(source Source) error {
	if err := d.readScenarioArgument(source.Scenario); err != nil {
		return err
	}
	if source.Driver != "" {
		if err := d.readDriverArgument(source.Driver); err != nil {
			return err
		}
	}
	for _, override := range source.Overrides {
		if err := d.readOverride(override); err != nil {
			return err
		}
	}
	if source.WithoutLogin {
		d.entries = slices.DeleteFunc(d.entries, func(e entry) bool { return isLoginKey(e.key) })
	}
	return nil
}

func (d *draft) readScenarioArgument(argument string) error {
	file, name, err := d.openScenario(argument)
	if err != nil {
		return err
	}
	if file.Root.Kind == yamlfile.Null {
		return fmt.Errorf(`%s: is empty; "brokerlab scenarios steady" prints a scenario to start from`, argument)
	}
	root, err := d.rootOf(file)
	if err != nil {
		return err
	}
	d.defaultName = strings.ToValidUTF8(name, "\ufffd")
	switch formatOf(root) {
	case driverFormat:
		return fmt.Errorf("%[1]s: is an OpenMessaging driver file, not a scenario; pass it as --driver %[1]s", root.File)
	case workloadFormat:
		return d.readWorkloadFile(root)
	default:
		return d.readScenarioFile(root)
	}
}

// openScenario prefers a built-in to a file of the same name, so that a name
// means the same in every folder.
func (d *draft) openScenario(argument string) (file yamlfile.File, name string, err error) {
	info, statErr := os.Stat(argument)
	for i, builtin := range Builtins() {
		_, otherSpelling := yamlfile.Match(argument, []string{builtin.Name})
		if argument == builtin.Name || argument == "" && i == 0 || otherSpelling && statErr != nil {
			file, err = yamlfile.Parse("built-in "+builtin.Name, builtin.Text)
			return file, builtin.Name, err
		}
	}
	switch {
	case strings.Contains(argument, "://") && statErr != nil:
		return file, "", errors.New("the scenario is a URL; pass a broker's URL with --target")
	case errors.Is(statErr, fs.ErrNotExist):
		return file, "", fmt.Errorf("%s: no such file or built-in scenario; %s", argument, suggestScenario(argument))
	case statErr == nil && info.IsDir():
		return file, "", fmt.Errorf("%s: is a folder; name a scenario file, such as %s", argument, filepath.Join(argument, "scenario.yaml"))
	}
	d.scenarioDir = filepath.Dir(argument)
	name = filepath.Base(argument)
	if stem := strings.TrimSuffix(name, filepath.Ext(name)); stem != "" {
		name = stem
	}
	file, err = yamlfile.Read(argument)
	return file, name, err
}

func suggestScenario(argument string) string {
	dir, base := filepath.Split(argument)
	var neighbours []string
	// A folder that cannot be listed only costs the suggestion.
	files, _ := os.ReadDir(filepath.Clean(dir))
	for _, file := range files {
		if ext := strings.ToLower(filepath.Ext(file.Name())); ext == ".yaml" || ext == ".yml" {
			neighbours = append(neighbours, file.Name())
		}
	}
	if nearest, ok := yamlfile.Nearest(base, neighbours); ok {
		return "did you mean " + dir + nearest + "?"
	}
	if nearest, ok := yamlfile.Nearest(argument, builtinNames); ok {
		return "did you mean " + nearest + "?"
	}
	return "the built-in ones are " + strings.Join(builtinNames, ", ")
}

func (d *draft) readDriverArgument(path string) error {
	file, err := yamlfile.Read(path)
	if err != nil {
		return fmt.Errorf("--driver %w", err)
	}
	root, err := d.rootOf(file)
	if err != nil {
		return err
	}
	switch formatOf(root) {
	case driverFormat:
		return d.readDriverFile(root)
	case workloadFormat:
		return fmt.Errorf("--driver %s: is an OpenMessaging workload file, not a driver file; pass it as the scenario, without --driver", path)
	default:
		return fmt.Errorf("--driver %s: has no driverClass, so it is not an OpenMessaging driver file; pass a scenario without --driver", path)
	}
}

// rootOf keeps a file's warnings and returns its top-level keys.
func (d *draft) rootOf(file yamlfile.File) (*yamlfile.Node, error) {
	d.warnings = append(d.warnings, file.Warnings...)
	if root := file.Root; root.Kind != yamlfile.Map {
		return nil, root.Errorf(`expected lines of "key: value", found %s`, root.Kind)
	}
	return file.Root, nil
}

func (d *draft) readOverride(override Override) error {
	key, err := canonicalKey(override.Key)
	if err != nil {
		return fmt.Errorf("%s: %w", override.Flag, err)
	}
	place := override.Flag
	if place == "--set" {
		place += " " + key
	}
	if key != "target" && isSection(key) {
		return fmt.Errorf("%s: is a group of keys; set one of them, as in %s.NAME=VALUE", place, key)
	}
	d.set(entry{key: key, text: override.Value, layer: flagLayer, place: place})
	return nil
}
