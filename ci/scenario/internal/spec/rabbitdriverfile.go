package spec

import (
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

func (d *draft) readRabbitDriverFile(root *yamlfile.Node) error {
	known, err := d.knownFields(root, rabbitDriverFields)
	if err != nil {
		return err
	}
	set := func(key, text string, from yamlfile.Field) {
		d.set(entry{key: key, text: text, layer: driverLayer, place: placeOf(from)})
	}
	// These are what a file means by leaving the fields out.
	class := known["driverClass"]
	set("target.url", "amqp://localhost", class)
	set(topicSettings+".queue-type", "classic", class)
	set(topicSettings+".persistent", "false", class)
	for _, name := range rabbitDriverFields {
		field, given := known[name]
		var text string
		switch {
		case !given:
		case name == "amqpUris":
			text, err = joinAMQPURIs(field)
			set("target.url", text, field)
		case name == "messagePersistence":
			text, err = scalarText(field)
			set(topicSettings+".persistent", text, field)
		case name == "queueType":
			text, err = scalarText(field)
			if set(topicSettings+".queue-type", strings.ToLower(text), field); strings.EqualFold(text, "stream") {
				set("workload.pattern", Log, field)
			}
		case slices.Contains(rabbitPacingFields, name):
			d.warnf("%s: is ignored, since the load starts once every client is connected", placeOf(field))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// joinAMQPURIs makes one URL of several. Its errors repeat none of them, since they may hold a password.
func joinAMQPURIs(field yamlfile.Field) (string, error) {
	if field.Value.Kind != yamlfile.List || len(field.Value.Items) == 0 {
		return "", field.Errorf("amqpUris: expected a list such as [amqp://localhost]")
	}
	var nodes []string
	var virtualHost string
	for i, item := range field.Value.Items {
		scheme, rest, found := strings.Cut(item.Text, "://")
		if !found {
			return "", item.Errorf("amqpUris: expected a URL such as amqp://localhost")
		}
		address, path, _ := strings.Cut(rest, "/")
		if i > 0 && path != virtualHost {
			return "", item.Errorf("amqpUris: every URL must have the same virtual host")
		}
		nodes, virtualHost = append(nodes, scheme+"://"+address), path
	}
	return strings.Join(nodes, ",") + "/" + virtualHost, nil
}

var (
	rabbitPacingFields = []string{"producerCreationDelay", "producerCreationBatchSize", "consumerCreationDelay", "consumerCreationBatchSize"}
	rabbitDriverFields = slices.Concat([]string{"name", "driverClass", "amqpUris", "messagePersistence", "queueType"}, rabbitPacingFields)
)
