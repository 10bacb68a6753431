package spec

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

// property is one setting of a Kafka client or topic in a driver file.
type property struct {
	name, value string
	yamlfile.Position
}

var (
	propertyLine = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9._-]*)(?:\s*[=:]\s*|\s+)(.*)$`)
	escapedChar  = regexp.MustCompile(`\\(u[0-9A-Fa-f]{4}|.)`)
)

// propertiesOf reads a field that holds Java properties as text, or as YAML keys.
func propertiesOf(field yamlfile.Field) ([]property, error) {
	var properties []property
	if field.Value.Kind == yamlfile.Map {
		for _, nested := range field.Value.Fields {
			value, err := valueText(nested, true)
			if err != nil {
				return nil, err
			}
			properties = append(properties, property{name: nested.Key, value: value, Position: nested.Position})
		}
		return properties, nil
	}
	text, err := scalarText(field)
	if err != nil {
		return nil, err
	}
	var lines []yamlfile.Line
	for i, line := range strings.Split(text, "\n") {
		lines = append(lines, yamlfile.Line{Position: field.Value.TextLine(i), Text: line})
	}
	return parseProperties(lines)
}

func parseProperties(lines []yamlfile.Line) (properties []property, err error) {
	for i := 0; i < len(lines); i++ {
		at, line := lines[i].Position, strings.TrimSpace(lines[i].Text)
		if line == "" || line[0] == '#' || line[0] == '!' {
			continue
		}
		for continues(line) && i+1 < len(lines) {
			i++
			line = line[:len(line)-1] + strings.TrimSpace(lines[i].Text)
		}
		match := propertyLine.FindStringSubmatch(line)
		if match == nil {
			// The line is not repeated, since it may be the tail of a password.
			return nil, at.Errorf("expected a line of name=value")
		}
		properties = append(properties, property{name: match[1], value: escapedChar.ReplaceAllStringFunc(match[2], unescape), Position: at})
	}
	return properties, nil
}

func unescape(escape string) string {
	if text, err := strconv.Unquote(`"` + escape + `"`); err == nil && strings.ContainsAny(escape[1:2], "nrtfu") {
		return text
	}
	return escape[1:]
}

// continues reports whether a line ends in a backslash that is not itself escaped.
func continues(line string) bool {
	return (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1
}
