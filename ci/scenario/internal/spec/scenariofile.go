package spec

import (
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/words"
	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

var listKeys = []string{"require", "random_faults", "expect.anomalies", "expect.tolerated", "guest.destinations"}

// scenarioReader turns a scenario file into entries.
type scenarioReader struct {
	*draft
	// seen finds a key set twice in two spellings, which YAML itself allows.
	seen map[string]yamlfile.Position
}

func (d *draft) readScenarioFile(root *yamlfile.Node) error {
	// A newer file must be refused for its version, not for the first key it adds.
	if field, ok := root.Find("version"); ok {
		if err := version().read(field.Value.Text); err != nil {
			return field.Errorf("version: %w", err)
		}
	}
	r := scenarioReader{draft: d, seen: map[string]yamlfile.Position{}}
	return r.readSection("", root)
}

func (r scenarioReader) readSection(prefix string, section *yamlfile.Node) error {
	for i, field := range section.Fields {
		key, err := canonicalKey(prefix + field.Key)
		if err != nil {
			if i > 0 && splitAtComma(section.Fields[i-1], field) {
				return field.Errorf("%s%s: inside braces a comma ends the value; put the value in quotes", prefix, section.Fields[i-1].Key)
			}
			return field.Errorf("%w", err)
		}
		field.Key = key
		if err := r.readField(field); err != nil {
			return err
		}
	}
	return nil
}

// splitAtComma reports whether an unknown key looks like the tail of the value
// before it, as in {rate: 10,000} or {url: kafka://a:1,b:2}.
func splitAtComma(before, unknown yamlfile.Field) bool {
	secondAddress := strings.Contains(before.Value.Text, "://") && strings.Trim(unknown.Value.Text, "0123456789") == ""
	_, nearKey := yamlfile.Nearest(unknown.Key, namesUnder("target."))
	return before.Line == unknown.Line && (unknown.Value.Kind == yamlfile.Null || secondAddress && !nearKey)
}

func (r scenarioReader) readField(field yamlfile.Field) error {
	key, value := field.Key, field.Value
	isSetting := strings.HasPrefix(key, targetSettings+".") || strings.HasPrefix(key, topicSettings+".") || strings.HasPrefix(key, applicationEnv+".")
	switch {
	case value.Kind == yamlfile.Map && (isSection(key) || isSetting):
		return r.readSection(key+".", value)
	case key == "target" && value.Kind == yamlfile.Scalar:
	case isSection(key) && value.Kind == yamlfile.Null:
		return nil
	case isSection(key):
		return field.Errorf(`%s: expected indented lines of "key: value", found %s`, key, value.Kind)
	case isSetting && value.Kind == yamlfile.Null:
		return field.Errorf(`%s: has no value; write "" for an empty one`, key)
	case key == commandKey && value.Kind == yamlfile.List:
		return r.readCommandList(field)
	case key == "faults":
		r.set(entry{key: key, node: value, layer: fileLayer, place: placeOf(field)})
		return r.checkUnique(field)
	}

	text, err := valueText(field, isSetting || slices.Contains(listKeys, key))
	if err != nil {
		return err
	}
	if err := r.checkUnique(field); err != nil {
		return err
	}
	r.set(entry{key: key, text: text, layer: fileLayer, place: placeOf(field)})
	return nil
}

// readCommandList keeps each item one word, in which variables are still replaced.
func (r scenarioReader) readCommandList(field yamlfile.Field) error {
	var parts []string
	for _, item := range field.Value.Items {
		text, err := scalarText(yamlfile.Field{Key: field.Key, Position: item.Position, Value: item})
		if err != nil {
			return err
		}
		parts = append(parts, words.Keeping(text, "BROKERLAB_"))
	}
	r.set(entry{key: commandKey, text: strings.Join(parts, " "), layer: fileLayer, place: placeOf(field)})
	return r.checkUnique(field)
}

func (r scenarioReader) checkUnique(field yamlfile.Field) error {
	slot := field.Key
	if slices.Contains(targetKeys, slot) {
		slot = "the target (one of system, url and file)"
	} else if strings.HasPrefix(slot, topicSettings) {
		slot = strings.ToLower(slot)
	}
	if first, ok := r.seen[slot]; ok {
		return setTwice(slot, first, field.Position)
	}
	r.seen[slot] = field.Position
	return nil
}

// valueText returns a field's value, with commas between the items of a list.
func valueText(field yamlfile.Field, listAllowed bool) (string, error) {
	if !listAllowed || field.Value.Kind != yamlfile.List {
		return scalarText(field)
	}
	var items []string
	for _, item := range field.Value.Items {
		text, err := scalarText(yamlfile.Field{Key: field.Key, Position: item.Position, Value: item})
		if err != nil {
			return "", err
		}
		items = append(items, text)
	}
	return strings.Join(items, ","), nil
}
