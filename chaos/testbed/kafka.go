package testbed

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
)

const howToGetKafka = `set KAFKA_HOME to an unpacked Apache Kafka 4 (kafka.apache.org/downloads), or in a brokerlab checkout run: eval "$(ci/peers/install)"`

// kafkaImage is the official one. Any other must keep its jars in the same place, and have java on its PATH.
const (
	kafkaImage     = "apache/kafka:4.4.0"
	kafkaImageJars = "/opt/kafka/libs/*"
)

// kafkaLogging sends Kafka's log to standard output, without the classes that write a line for each partition.
const kafkaLogging = `appender.out.type=Console
appender.out.name=out
appender.out.layout.type=PatternLayout
appender.out.layout.pattern=%d %p %m (%c{1})%n
rootLogger.level=INFO
rootLogger.appenderRef.out.ref=out
logger.state.name=state.change.logger
logger.state.level=WARN
logger.storage.name=org.apache.kafka.storage
logger.storage.level=WARN
`

// kafkaOwnKeys place a node, so the testbed alone sets them.
var kafkaOwnKeys = []string{
	"process.roles", "node.id", "listeners", "advertised.listeners", "controller.listener.names",
	"listener.security.protocol.map", "controller.quorum.voters", "log.dirs", "log.dir", "metadata.log.dir",
}

// kafkaFeatures are given like settings, but Kafka takes them only as its storage is formatted.
var kafkaFeatures = []string{"transaction.version"}

// kafka is Apache Kafka in KRaft mode, every node both a broker and a controller.
type kafka struct {
	nodes      int
	settings   map[string]string
	quickStart bool
	// image is empty for processes.
	image string
}

func newKafka(o Options) (system, error) {
	for _, key := range kafkaOwnKeys {
		if _, set := o.Settings[key]; set {
			return nil, fmt.Errorf("%s is chosen by brokerlab for a Kafka that it launches; use a target file or a URL instead", key)
		}
	}
	k := &kafka{nodes: max(1, o.Nodes), settings: maps.Clone(shortTimers), quickStart: o.QuickStart}
	if o.Runtime == ContainerRuntime {
		k.image = cmp.Or(o.Image, kafkaImage)
	}
	replicas := strconv.Itoa(min(3, k.nodes))
	maps.Copy(k.settings, map[string]string{
		"offsets.topic.replication.factor":         replicas,
		"transaction.state.log.replication.factor": replicas,
		"transaction.state.log.min.isr":            strconv.Itoa(min(3, k.nodes)/2 + 1),
		// Creating the usual 50 of each takes seconds.
		"offsets.topic.num.partitions":         "6",
		"transaction.state.log.num.partitions": "6",
	})
	maps.Copy(k.settings, o.Settings)
	return k, nil
}

func (k *kafka) plan(run *footprint) (*plan, error) {
	java, version, err := k.find()
	if err != nil {
		return nil, err
	}
	addresses, err := run.freeAddresses(2 * k.nodes)
	if err != nil {
		return nil, err
	}
	var voters []string
	for i, address := range addresses[k.nodes:] {
		voters = append(voters, fmt.Sprintf("%d@%s", i+1, address))
	}
	p := &plan{software: "Apache Kafka", version: version, settings: k.settings, readyTimeout: 3 * time.Minute}
	format := []string{"kafka.tools.StorageTool", "format", "--cluster-id=" + newKafkaID(), "--config", "server.properties"}
	for _, feature := range kafkaFeatures {
		if level, set := k.settings[feature]; set {
			format = append(format, "--feature="+feature+"="+level)
		}
	}
	for i, address := range addresses[:k.nodes] {
		id := strconv.Itoa(i + 1)
		dir := filepath.Join(run.dataDir, "node-"+id)
		settings := maps.Clone(k.settings)
		maps.Copy(settings, map[string]string{
			"process.roles":                  "broker,controller",
			"node.id":                        id,
			"listeners":                      "PLAINTEXT://" + address + ",CONTROLLER://" + addresses[k.nodes+i],
			"advertised.listeners":           "PLAINTEXT://" + address,
			"controller.listener.names":      "CONTROLLER",
			"listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
			"controller.quorum.voters":       strings.Join(voters, ","),
			// Paths are relative to the node's folder, since Kafka splits this one at commas.
			"log.dirs": "data",
		})
		p.nodes = append(p.nodes, &member{
			name: id, label: "node " + id, address: address, otherAddresses: []string{addresses[k.nodes+i]}, dir: dir, image: k.image,
			files: map[string]string{
				filepath.Join(dir, "server.properties"): javaProperties(settings),
				filepath.Join(dir, "log4j2.properties"): kafkaLogging,
			},
			setup: slices.Concat(java, quickJVM, format),
			// Kafka unpacks its codecs into the temporary folder, and a killed node leaves them there.
			command: slices.Concat(java, k.jvmOptions(), []string{"-Djava.io.tmpdir=" + dir, "kafka.Kafka", "server.properties"}),
			ready:   seesBrokers(address, 1),
		})
	}
	return p, nil
}

// quickJVM leaves out the optimising compiler, which takes most of a young JVM's CPU.
var quickJVM = []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"}

func (k *kafka) jvmOptions() []string {
	heap := strings.Fields(os.Getenv("KAFKA_HEAP_OPTS"))
	if len(heap) == 0 {
		heap = []string{"-Xms1G", "-Xmx1G"}
	}
	if k.quickStart {
		return append(heap, quickJVM...)
	}
	// This is the collector and the pause goal that Kafka's start script chooses.
	return append(heap, "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20")
}

// find returns the start of a command that runs one of Kafka's classes.
func (k *kafka) find() (java []string, version string, err error) {
	if k.image != "" {
		return javaCommand("java", kafkaImageJars), k.image, nil
	}
	home := os.Getenv("KAFKA_HOME")
	if home == "" {
		return nil, "", errors.New("cannot find Apache Kafka: " + howToGetKafka)
	}
	libs, err := filepath.Abs(filepath.Join(home, "libs"))
	if err != nil {
		return nil, "", err
	}
	jars, _ := os.ReadDir(libs)
	for _, jar := range jars {
		if rest, found := strings.CutPrefix(jar.Name(), "kafka-clients-"); found {
			version = strings.TrimSuffix(rest, ".jar")
		}
	}
	if version == "" {
		return nil, "", fmt.Errorf("cannot find Apache Kafka's jars in %s: %s", libs, howToGetKafka)
	}
	program := "java"
	if javaHome := os.Getenv("JAVA_HOME"); javaHome != "" {
		program = filepath.Join(javaHome, "bin", "java")
	}
	if program, err = exec.LookPath(program); err != nil {
		return nil, "", fmt.Errorf("cannot find Java, of which Kafka needs version 17 or later (on Debian: apt-get install default-jre-headless): %w", err)
	}
	return javaCommand(program, filepath.Join(libs, "*")), version, nil
}

func javaCommand(program, jars string) []string {
	// The performance-data file would outlive a killed node.
	return []string{program, "-cp", jars, "-XX:-UsePerfData", "-Dlog4j2.configurationFile=log4j2.properties"}
}

func newKafkaID() string {
	var id [16]byte
	_, _ = rand.Read(id[:]) // It never fails.
	// Kafka takes a leading dash for an option.
	id[0] &= 0x7f
	return base64.RawURLEncoding.EncodeToString(id[:])
}

// javaProperties escapes whatever could end a key or a line, so that no value becomes another setting.
func javaProperties(settings map[string]string) string {
	var b strings.Builder
	write := func(text, special string) {
		for _, unit := range utf16.Encode([]rune(text)) {
			if unit <= ' ' || unit > '~' || strings.ContainsRune(special, rune(unit)) {
				fmt.Fprintf(&b, `\u%04x`, unit)
			} else {
				b.WriteByte(byte(unit))
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		write(key, `\=:#!`)
		b.WriteByte('=')
		write(settings[key], `\`)
		b.WriteByte('\n')
	}
	return b.String()
}
