package spec

import (
	"fmt"
	"slices"

	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

// format is one of the kinds of file that Load reads.
type format int

const (
	scenarioFormat format = iota
	workloadFormat
	driverFormat
)

// formatOf recognises a file by the keys that only its format has.
func formatOf(root *yamlfile.Node) format {
	hasOwn := func(names []string) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			_, found := root.Find(name)
			return found && name != "name" && name != "topics"
		})
	}
	switch {
	case hasOwn([]string{"workload"}):
		return scenarioFormat
	case hasOwn([]string{"driverClass"}):
		return driverFormat
	case hasOwn(workloadFieldNames()):
		return workloadFormat
	case hasOwn(driverFieldNames):
		return driverFormat
	}
	return scenarioFormat
}

// knownFields indexes the fields of an OpenMessaging file by their proper names.
// Forks of that benchmark add fields of their own, so others get only a warning.
func (d *draft) knownFields(root *yamlfile.Node, names []string) (map[string]yamlfile.Field, error) {
	known := map[string]yamlfile.Field{}
	for _, field := range root.Fields {
		name, ok := yamlfile.Match(field.Key, names)
		if !ok {
			hint := ""
			if nearest, ok := yamlfile.Nearest(field.Key, names); ok {
				hint = "; did you mean " + nearest + "?"
			}
			d.warnf("%s: unknown field %.60q is ignored%s", field.Position, field.Key, hint)
			continue
		}
		if first, ok := known[name]; ok {
			return nil, setTwice(name, first.Position, field.Position)
		}
		field.Key = name
		known[name] = field
	}
	return known, nil
}

func setTwice(key string, first, second yamlfile.Position) error {
	return second.Errorf("%s is already set on line %d; keep one of the two", key, first.Line)
}

// placeOf names a field for an error or a warning.
func placeOf(field yamlfile.Field) string { return fmt.Sprintf("%s: %s", field.Position, field.Key) }

// scalarText returns the value of a field that takes one value, or none.
func scalarText(field yamlfile.Field) (string, error) {
	if kind := field.Value.Kind; kind == yamlfile.List || kind == yamlfile.Map {
		return "", field.Errorf("%s: expected a single value, found %s", field.Key, kind)
	}
	return field.Value.Text, nil
}
