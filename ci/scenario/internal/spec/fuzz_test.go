package spec

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A scenario is refused in one line, or is saved in a form that loads as itself.
func FuzzScenarios(f *testing.F) {
	paths, _ := filepath.Glob("builtin/*.yaml")
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(text), "", "")
	}
	f.Add("name: w\ntopics: 1\npartitionsPerTopic: 2\nmessageSize: 100\nproducerRate: 1000\ntestDurationMinutes: 1\n",
		"name: Kafka\ndriverClass: io.openmessaging.benchmark.driver.kafka.KafkaBenchmarkDriver\nproducerConfig: |\n  acks=all\n", "")
	f.Add("target: {properties: p}\nworkload: &w {rate: 10k, size: 1 KiB}", "",
		"bootstrap.servers=h:1\nsecurity.protocol=SASL_PLAINTEXT\nsasl.jaas.config=x required \\\n username=\"u\" password=\"\\u0041\";\n")
	f.Chdir(f.TempDir())
	f.Fuzz(func(t *testing.T, scenario, driver, properties string) {
		writeFile(t, "p", properties)
		loaded, _, err := input{scenario: scenario, driver: driver}.load(t)
		if err != nil {
			if strings.ContainsAny(err.Error(), "\n\x1b") {
				t.Fatalf("the refusal is not one plain line: %q", err)
			}
			return
		}
		saved := string(loaded.YAML())
		if again, _, err := (input{scenario: saved}).load(t); err != nil || string(again.YAML()) != saved {
			t.Fatalf("%s\nloads as\n%s\n%v", saved, again.YAML(), err)
		}
	})
}
