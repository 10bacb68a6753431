package spec

import (
	"bytes"
	"slices"
	"strings"
)

// YAML writes a scenario file with every key that applies. Loading it gives the
// same Scenario, whatever the defaults of a later release may be.
func (s Scenario) YAML() []byte {
	var out bytes.Buffer
	openSection := ""
	for _, k := range keysOf(&s) {
		value := k.write()
		if value == "" || s.HasApplication() && slices.Contains(ofOwnConsumers, k.name) || s.UsesExisting() && slices.Contains(ofNewDestinations, k.name) {
			continue
		}
		line := k.name + ":"
		if section, name, nested := strings.Cut(k.name, "."); nested {
			if section != openSection {
				out.WriteString(section + ":\n")
			}
			openSection, line = section, "  "+name+":"
		}
		if !strings.HasPrefix(value, "\n") {
			line += " "
		}
		out.WriteString(line + value + "\n")
	}
	if openSection != "expect" {
		out.WriteString("expect: {}\n")
	}
	return out.Bytes()
}
