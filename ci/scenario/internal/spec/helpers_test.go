package spec

import (
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func TestMain(m *testing.M) {
	// A fixed seed keeps CI repeatable; -rapid.seed still overrides it.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// input is a Source with the text of its files, which are named s.yaml and d.yaml.
type input struct {
	scenario, driver string
	// set holds KEY=VALUE pairs, separated by spaces.
	set string
}

// load writes the files into the working directory, which a test changes first.
func (in input) load(t *testing.T) (Scenario, []string, error) {
	t.Helper()
	var source Source
	if in.scenario != "" {
		source.Scenario = writeFile(t, "s.yaml", in.scenario)
	}
	if in.driver != "" {
		source.Driver = writeFile(t, "d.yaml", in.driver)
	}
	for pair := range strings.FieldsSeq(in.set) {
		key, value, _ := strings.Cut(pair, "=")
		source.Overrides = append(source.Overrides, Override{Flag: "--set", Key: key, Value: value})
	}
	return Load(source)
}

// mustLoad requires exactly one warning for each of the fragments, in order.
func (in input) mustLoad(t *testing.T, fragments ...string) Scenario {
	t.Helper()
	s, warnings, err := in.load(t)
	if err != nil {
		t.Fatalf("%+v: %v", in, err)
	}
	if len(warnings) != len(fragments) {
		t.Fatalf("%+v warned %q, want %q", in, warnings, fragments)
	}
	for i, warning := range warnings {
		checkMessage(t, warning, fragments[i])
	}
	return s
}

// checkMessage wants one line that holds each of the fragments between "…".
// Tests write every secret as hunter2.
func checkMessage(t *testing.T, got, want string) {
	t.Helper()
	for fragment := range strings.SplitSeq(want, "…") {
		if !strings.Contains(got, fragment) || strings.ContainsAny(got, "\n\x1b") || strings.Contains(got, "hunter2") {
			t.Errorf("got %q, want one line with %q and no secret", got, want)
			return
		}
	}
}

func checkRefusals(t *testing.T, cases map[input]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for in, want := range cases {
		if _, _, err := in.load(t); err == nil {
			t.Errorf("%+v loaded, want %q", in, want)
		} else {
			checkMessage(t, err.Error(), want)
		}
	}
}

func checkEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}
