package examples

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/ci/scenario"
	"github.com/brokerlab/brokerlab/internal/testenv"
	"github.com/brokerlab/brokerlab/internal/words"
	"github.com/brokerlab/brokerlab/linearizability"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func compile(t *testing.T, command ...string) {
	if out, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

func TestGo(t *testing.T) {
	t.Parallel()
	program := filepath.Join(t.TempDir(), "invoicer.exe")
	compile(t, "go", "build", "-o", program, "./go")
	bothForms(t, []string{program}, "-commit-first")
}

func TestPython(t *testing.T) {
	t.Parallel()
	python := os.Getenv("KAFKA_PYTHON")
	if python == "" {
		testenv.Missing(t, "Python's confluent-kafka")
	}
	bothForms(t, []string{python, "python/invoicer.py"}, "--no-wait")
}

func TestJava(t *testing.T) {
	t.Parallel()
	testenv.NeedKafka(t)
	classes, jars := t.TempDir(), filepath.Join(os.Getenv("KAFKA_HOME"), "libs", "*")
	compile(t, "javac", "-proc:none", "-cp", jars, "-d", classes, "java/Invoicer.java")
	java := []string{"java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-cp", classes + string(os.PathListSeparator) + jars, "Invoicer"}
	bothForms(t, java, "--commit-first", "application.id=header:order-id")
}

func bothForms(t *testing.T, command []string, mistake string, settings ...string) {
	t.Run("correct", func(t *testing.T) {
		t.Parallel()
		if o := failover(t, command, settings); o.Verdict != linearizability.Pass {
			t.Errorf("%s: %q", o.Verdict, o.Reasons)
		}
	})
	t.Run("mistaken", func(t *testing.T) {
		t.Parallel()
		o := failover(t, append(command[:len(command):len(command)], mistake), append(settings, "workload.drain=3s"))
		lost := o.Anomalies[linearizability.LostProcessing]
		maps.DeleteFunc(o.Anomalies, func(a linearizability.Anomaly, _ int64) bool {
			return a == linearizability.LostProcessing || a == linearizability.RepeatedProcessing
		})
		if o.Verdict != linearizability.Fail || lost == 0 || len(o.Anomalies) > 0 {
			t.Errorf("%s with %d lost, and besides %v: %q", o.Verdict, lost, o.Anomalies, o.Reasons)
		}
	})
}

func failover(t *testing.T, command, settings []string) scenario.Outcome {
	source := scenario.Source{Scenario: "failover"}
	for _, setting := range append([]string{"application.command=" + words.Join(command), "application.instances=2", "application.kills=4", "workload.max_lag=1m"}, settings...) {
		key, value, _ := strings.Cut(setting, "=")
		source.Overrides = append(source.Overrides, scenario.Override{Flag: "--set", Key: key, Value: value})
	}
	s, err := scenario.Load(source)
	if err != nil {
		t.Fatal(err)
	}
	outcome, err := s.Run(t.Context(), scenario.Options{Dir: t.TempDir(), Binary: testenv.Binary(t)})
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("%s: %v", outcome.Verdict, outcome.Anomalies)
	return outcome
}
