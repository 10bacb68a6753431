package spec

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/target"
	"github.com/brokerlab/brokerlab/internal/units"
	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

// The fields that hold properties.
const (
	topicConfig    = "topicConfig"
	commonConfig   = "commonConfig"
	producerConfig = "producerConfig"
	consumerConfig = "consumerConfig"
)

var (
	driverFieldNames = []string{"name", "driverClass", "replicationFactor", topicConfig, commonConfig, producerConfig, consumerConfig}

	// joinedProperties finds a second property in a value, as YAML leaves them without "|".
	joinedProperties = regexp.MustCompile(`\s[A-Za-z][A-Za-z0-9._-]*=`)
)

// clientProperty says what becomes of one property of Kafka's Java client.
type clientProperty struct {
	// section is where it has an effect, besides commonConfig. Empty means anywhere.
	section string
	// key is the scenario key that it sets, after translate if there is one.
	key       string
	translate func(value string) (string, error)
	// agrees lists the values that ask for what we do anyway, or anyValue.
	agrees []string
	// refusal is why other values cannot be ignored. Without one they get a warning.
	refusal string
}

const anyValue = "*"

var clientProperties = map[string]clientProperty{
	"bootstrap.servers":         {key: "target.url", translate: translateServers},
	"acks":                      {section: producerConfig, key: "workload.acks"},
	"linger.ms":                 {section: producerConfig, key: "workload.linger", translate: translateMilliseconds},
	"batch.size":                {section: producerConfig, key: "workload.batch_size"},
	"buffer.memory":             {section: producerConfig, key: "workload.buffer_size"},
	"compression.type":          {section: producerConfig, key: "workload.compression"},
	"enable.idempotence":        {section: producerConfig, key: "workload.idempotence"},
	"partitioner.class":         {section: producerConfig, key: "workload.partitioner", translate: translatePartitioner},
	"max.partition.fetch.bytes": {section: consumerConfig, key: "workload.fetch_size"},
	"session.timeout.ms":        {section: consumerConfig, key: "workload.session_timeout", translate: translateMilliseconds},

	"partition.assignment.strategy": {section: consumerConfig, key: "workload.assignor", translate: translateAssignor},

	"client.id":               {agrees: []string{anyValue}},
	"key.serializer":          {agrees: []string{anyValue}},
	"value.serializer":        {agrees: []string{anyValue}},
	"key.deserializer":        {agrees: []string{anyValue}},
	"value.deserializer":      {agrees: []string{anyValue}},
	"retries":                 {agrees: []string{"2147483647"}},
	"partitioner.ignore.keys": {agrees: []string{"false"}},
	"auto.offset.reset":       {agrees: []string{"earliest"}},
	"enable.auto.commit":      {agrees: []string{"false"}},
	"fetch.min.bytes":         {agrees: []string{"1"}},
	"isolation.level":         {agrees: []string{"read_uncommitted"}},

	"transactional.id": {agrees: []string{""}, refusal: "a run names its own transactions; remove it, and pass --delivery exactly-once"},
}

// driverReaders reads a driver file, by the simple name of its driverClass.
var driverReaders = map[string]func(*draft, *yamlfile.Node) error{
	"KafkaBenchmarkDriver":    (*draft).readKafkaDriverFile,
	"NatsBenchmarkDriver":     (*draft).readNATSDriverFile,
	"RabbitMqBenchmarkDriver": (*draft).readRabbitDriverFile,
	"RedpandaBenchmarkDriver": (*draft).readKafkaDriverFile,
	"RedisBenchmarkDriver":    (*draft).readRedisDriverFile,
}

func (d *draft) readDriverFile(root *yamlfile.Node) error {
	field, ok := root.Find("driverClass")
	if !ok {
		return fmt.Errorf("%s: driverClass is missing; for Kafka it is io.openmessaging.benchmark.driver.kafka.KafkaBenchmarkDriver", root.File)
	}
	given, classes := simpleClassName(field.Value.Text), slices.Sorted(maps.Keys(driverReaders))
	class, ok := yamlfile.Match(given, classes)
	if !ok {
		return field.Errorf("driverClass: %.60q is not supported by this release, which reads %s", given, strings.Join(classes, ", "))
	}
	return driverReaders[class](d, root)
}

func (d *draft) readKafkaDriverFile(root *yamlfile.Node) error {
	known, err := d.knownFields(root, driverFieldNames)
	if err != nil {
		return err
	}
	if field, ok := known["replicationFactor"]; ok {
		text, err := scalarText(field)
		if err != nil {
			return err
		}
		d.set(entry{key: "workload.replicas", text: text, layer: driverLayer, place: placeOf(field)})
	}
	// A client's own section wins over the common one, wherever it stands in the file.
	for _, section := range []string{topicConfig, commonConfig, producerConfig, consumerConfig} {
		field, ok := known[section]
		if !ok {
			continue
		}
		properties, err := propertiesOf(field)
		if err != nil {
			return err
		}
		for _, p := range properties {
			if err := d.readProperty(section, p); err != nil {
				return p.Errorf("%s: %w", p.name, err)
			}
		}
	}
	return nil
}

func simpleClassName(class string) string { return class[strings.LastIndex(class, ".")+1:] }

// readProperty never repeats the value of a property that it does not know,
// since that may be a secret.
func (d *draft) readProperty(section string, p property) error {
	name := strings.ToLower(p.name)
	e := entry{text: p.value, layer: driverLayer, place: fmt.Sprintf("%s: %s", p.Position, p.name)}
	rule := clientProperties[name]
	// Only a JAAS configuration has name=value pairs of its own.
	if !strings.HasSuffix(name, "jaas.config") && joinedProperties.MatchString(p.value) {
		return fmt.Errorf(`shares its line with another property; write "%s: |" and then one on each line`, section)
	}
	known, err := d.login.SetProperty(name, p.value, filepath.Dir(p.File))
	if known {
		return err
	}
	switch _, agrees := yamlfile.Match(p.value, rule.agrees); {
	case section == topicConfig:
		e.key, err = canonicalKey(topicSettings + "." + name)
	case agrees || slices.Contains(rule.agrees, anyValue):
		return nil
	case rule.refusal != "":
		return errors.New(rule.refusal)
	case rule.key == "":
		d.warnf("%s: has no equivalent in brokerlab's client, and is ignored", e.place)
		return nil
	case rule.section != "" && section != rule.section && section != commonConfig:
		d.warnf("%s: has no effect in %s, and is ignored; it belongs in %s", e.place, section, rule.section)
		return nil
	default:
		e.key = rule.key
		if rule.translate != nil {
			if e.text, err = rule.translate(p.value); err != nil {
				e.refusal, err = err.Error(), nil
			}
		}
	}
	d.set(e)
	return err
}

// listenerName may come before each server, and says nothing that security.protocol does not.
var listenerName = regexp.MustCompile(`(?i)\b(sasl_)?(plaintext|ssl)://`)

func translateServers(value string) (string, error) {
	return target.KafkaScheme + listenerName.ReplaceAllString(value, ""), nil
}

func translateMilliseconds(value string) (string, error) {
	ms, err := units.ParseNumber(value)
	return units.FormatNumber(ms) + "ms", err
}

func translatePartitioner(class string) (string, error) {
	switch simpleClassName(class) {
	case "RoundRobinPartitioner":
		return "round-robin", nil
	case "DefaultPartitioner", "UniformStickyPartitioner", "":
		return "sticky", nil
	}
	return "", fmt.Errorf("%.60q cannot run here; pass --set workload.partitioner=sticky or round-robin", simpleClassName(class))
}

// translateAssignor takes the first of a list, as a group of like members would.
func translateAssignor(classes string) (string, error) {
	first, _, _ := strings.Cut(classes, ",")
	class := simpleClassName(strings.TrimSpace(first))
	name, known := map[string]string{
		"RangeAssignor": "range", "RoundRobinAssignor": "round-robin", "StickyAssignor": "sticky", "CooperativeStickyAssignor": "cooperative-sticky",
	}[class]
	if !known {
		return "", fmt.Errorf("%.60q cannot run here; pass --set workload.assignor=range, round-robin, sticky or cooperative-sticky", class)
	}
	return name, nil
}
