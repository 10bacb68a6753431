package spec

import (
	"maps"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/brokerlab/brokerlab/internal/testenv"
)

func TestYAMLLoadsAsTheSameScenario(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "a: #b/payload", strings.Repeat("x", 1024))
	writeFile(t, "a: #b/target", "command: [mine]")
	oneOf := func(values ...string) *rapid.Generator[string] { return rapid.SampledFrom(values) }
	whole := func(least, most int, unit string) *rapid.Generator[string] {
		return rapid.Map(rapid.IntRange(least, most), func(n int) string { return strconv.Itoa(n) + unit })
	}
	fraction := func(least, most float64) *rapid.Generator[string] {
		return rapid.Map(rapid.Float64Range(least, most), func(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) })
	}
	anyText := rapid.OneOf(rapid.StringN(1, 20, -1), rapid.StringOfN(rapid.RuneFrom([]rune("aZ1 .:#-'\"\\\n\u00a0{&*")), 1, 8, -1), oneOf("null", "~", "<<", "010"))
	values := map[string]*rapid.Generator[string]{
		"name": anyText, "seed": oneOf("0", "18446744073709551615"), "require": oneOf("", "order,no-loss"),
		"target":            oneOf("kafka", "kafka://[::1],h", "a: #b/target"),
		"workload.topics":   whole(1, 3000, ""),
		"workload.replicas": oneOf("auto", "1"), "workload.keys": whole(0, 1e6, ""),
		"workload.rate": rapid.OneOf(oneOf("max", "search"), fraction(0.1, 1e8)), "workload.compressibility": fraction(0, 1),
		"workload.warmup": whole(0, 1e9, "us"), "workload.linger": whole(0, 1e9, "ns"),
		"workload.size": whole(24, 64<<20, ""), "workload.batch_size": whole(0, 1e7, ""),
		"workload.acks": oneOf("0", "1", "all"), "workload.idempotence": oneOf("off"),
		"expect.throughput": fraction(1, 1e6), "expect.publish_max": whole(1, 1e6, "ms"), "expect.end_to_end_p9999": whole(1, 1e6, "us"),
	}
	rapid.Check(t, func(t *rapid.T) {
		var source Source
		set := func(key, value string) {
			source.Overrides = append(source.Overrides, Override{Flag: "--set", Key: key, Value: value})
		}
		chosen := map[string]string{}
		for _, key := range slices.Sorted(maps.Keys(values)) {
			if rapid.Bool().Draw(t, "set "+key) {
				chosen[key] = values[key].Draw(t, key)
				set(key, chosen[key])
			}
		}
		set("ceiling.waived", "true")
		if chosen["workload.size"] == "" {
			set("workload.payload_file", "a: #b/payload")
		}
		for range rapid.IntRange(0, 3).Draw(t, "settings") {
			set(topicSettings+"."+anyText.Draw(t, "name"), anyText.Draw(t, "value"))
			if !strings.Contains(chosen["target"], "://") {
				set(targetSettings+"."+anyText.Draw(t, "name"), rapid.String().Draw(t, "value"))
			}
		}
		want, _, err := Load(source)
		if err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile("resolved.yaml", want.YAML(), 0o644); err != nil {
			t.Fatal(err)
		}
		got, warnings, err := Load(Source{Scenario: "resolved.yaml"})
		if err != nil || len(warnings) > 0 || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s\ngave %+v, %q, %v\nwant %+v", want.YAML(), got, warnings, err, want)
		}
	})
}

func TestTheKeysAreThoseReleased(t *testing.T) {
	testenv.Released(t, "testdata/released-keys.txt", keyNames)
}

func TestTheBuiltinsAreThoseReleased(t *testing.T) {
	var names []string
	for _, b := range Builtins() {
		names = append(names, b.Name)
	}
	testenv.Released(t, "testdata/released-builtins.txt", names)
}

func TestManualNamesEveryKey(t *testing.T) {
	var manual []byte
	for _, page := range []string{"scenarios", "applications", "shared-clusters", "security"} {
		text, err := os.ReadFile("../../../../docs/" + page + ".md")
		if err != nil {
			t.Fatal(err)
		}
		manual = append(manual, text...)
	}
	for _, key := range keyNames {
		// Latencies are named by their parts.
		name := key[strings.LastIndex(key, ".")+1:]
		if strings.HasPrefix(key, "expect.publish_") || strings.HasPrefix(key, "expect.end_to_end_") {
			name = name[strings.LastIndex(name, "_")+1:]
		}
		if !strings.Contains(string(manual), "`"+name+"`") {
			t.Errorf("the manual does not mention %s", key)
		}
	}
}

func TestAScenarioThatIsOnlyJudgedNeedsNoLogin(t *testing.T) {
	path := writeFile(t, t.TempDir()+"/s.yaml", "target: {url: 'kafka+tls://h:1', user: alice, ca_file: /elsewhere/ca.pem}")
	if _, _, err := Load(Source{Scenario: path, WithoutLogin: true}); err != nil {
		t.Error(err)
	}
}

func TestABrokersSecretSettingIsNotSaved(t *testing.T) {
	if saved := (input{set: "target=kafka target.settings.ssl.key.password=hunter2"}).mustLoad(t).YAML(); strings.Contains(string(saved), "hunter2") {
		t.Errorf("%s", saved)
	}
}
