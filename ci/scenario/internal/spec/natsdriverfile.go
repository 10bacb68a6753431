package spec

import (
	"strings"

	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

var natsDriverFields = []string{"name", "driverClass", "natsHostUrl", "replicationFactor", "storageType", "maxBytes"}

// readNATSDriverFile asks for what that driver does: JetStream, with each message acknowledged.
func (d *draft) readNATSDriverFile(root *yamlfile.Node) error {
	known, err := d.knownFields(root, natsDriverFields)
	if err != nil {
		return err
	}
	set := func(key, text string, from yamlfile.Field) {
		d.set(entry{key: key, text: text, layer: driverLayer, place: placeOf(from)})
	}
	set("target.url", "nats://localhost", known["driverClass"])
	set("workload.pattern", Queue, known["driverClass"])
	for _, name := range natsDriverFields {
		field, given := known[name]
		if !given || name == "name" {
			continue
		}
		text, err := scalarText(field)
		if err != nil {
			return err
		}
		switch name {
		case "natsHostUrl":
			if !strings.Contains(text, "://") {
				text = "nats://" + text
			}
			set("target.url", text, field)
		case "replicationFactor":
			set("workload.replicas", text, field)
		case "storageType":
			set(topicSettings+".storage", strings.ToLower(text), field)
		case "maxBytes":
			if text != "-1" {
				d.warnf("%s: is ignored, since a stream that drops messages cannot be checked for loss", placeOf(field))
			}
		}
	}
	return nil
}
