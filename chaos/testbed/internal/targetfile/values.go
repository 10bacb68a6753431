package targetfile

import (
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/units"
	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

// reader stores the value of one key.
type reader func(yamlfile.Field) error

type key struct {
	name string
	read reader
}

// readKeys reads in the order of keys, whatever the file's. A key without a value is as good as none.
func readKeys(node *yamlfile.Node, keys []key) error {
	var names []string
	for _, k := range keys {
		names = append(names, k.name)
	}
	given := map[string]yamlfile.Field{}
	for _, field := range node.Fields {
		name, known := yamlfile.Match(field.Key, names)
		if !known {
			return field.Errorf("unknown key %.60q; %s", field.Key, yamlfile.Suggest(field.Key, names))
		}
		if first, twice := given[name]; twice {
			return field.Errorf("%s is already set on line %d; keep one of the two", name, first.Line)
		}
		given[name] = field
	}
	for _, k := range keys {
		if field, found := given[k.name]; found && field.Value.Kind != yamlfile.Null {
			if err := k.read(field); err != nil {
				return err
			}
		}
	}
	return nil
}

func wantMap(field yamlfile.Field) error {
	if kind := field.Value.Kind; kind != yamlfile.Map {
		return field.Errorf(`%.60s: found %s; write indented lines of "name: value" under it`, field.Key, kind)
	}
	return nil
}

func section(keys []key) reader {
	return func(field yamlfile.Field) error {
		if err := wantMap(field); err != nil {
			return err
		}
		return readKeys(field.Value, keys)
	}
}

// eachField reads a map whose keys are the user's own.
func eachField(read reader) reader {
	return func(field yamlfile.Field) error {
		for _, inner := range field.Value.Fields {
			if err := read(inner); err != nil {
				return err
			}
		}
		return wantMap(field)
	}
}

func scalar(field yamlfile.Field) (string, error) {
	if kind := field.Value.Kind; kind == yamlfile.List || kind == yamlfile.Map {
		return "", field.Errorf("%.60q: found %s; write one value, in quotes or after | if it is meant as text", field.Key, kind)
	}
	return field.Value.Text, nil
}

func text(into *string) reader {
	return func(field yamlfile.Field) error {
		value, err := scalar(field)
		*into = strings.TrimSpace(value)
		return err
	}
}

func number(into *int, least, most uint64) reader {
	return func(field yamlfile.Field) error {
		n, err := units.ParseCount(field.Value.Text)
		if err != nil || n < least || n > most {
			return field.Errorf("%s: found %.20q; use a whole number from %d to %d", field.Key, field.Value.Text, least, most)
		}
		*into = int(n)
		return nil
	}
}

func boolean(into *bool) reader {
	yes, no := []string{"true", "yes", "on"}, []string{"false", "no", "off"}
	return func(field yamlfile.Field) error {
		word, known := yamlfile.Match(field.Value.Text, slices.Concat(yes, no))
		if !known {
			return field.Errorf("%s: found %.20q; use true or false", field.Key, field.Value.Text)
		}
		*into = slices.Contains(yes, word)
		return nil
	}
}

func arguments(into *[]template) reader {
	return func(field yamlfile.Field) error {
		if field.Value.Kind != yamlfile.List {
			return field.Errorf(`%s: found %s; write a list, such as [my-program, "--port=${port}"], or [sh, -c, "..."] for a shell`, field.Key, field.Value.Kind)
		}
		for _, item := range field.Value.Items {
			if item.Kind != yamlfile.Scalar {
				return item.Errorf("%s: found %s in place of an argument; put the argument in quotes", field.Key, item.Kind)
			}
			*into = append(*into, template{item})
		}
		return nil
	}
}

func entries(into *[]entry, checkKey reader) reader {
	return eachField(func(field yamlfile.Field) error {
		if _, err := scalar(field); err != nil {
			return err
		}
		*into = append(*into, entry{field.Key, template{field.Value}})
		return checkKey(field)
	})
}
