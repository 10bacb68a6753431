package reports

import (
	"io"
	"os"
	"path/filepath"
	"reflect"

	"github.com/brokerlab/brokerlab/internal/inert"
	"github.com/brokerlab/brokerlab/internal/result"
)

// run is a saved run whose text is safe to show. Its methods put the findings
// into words once, so that no two formats disagree.
type run struct {
	*result.Run
	// Files are those that the run folder holds besides the reports.
	Files []pair
	dir   string
}

type pair struct{ Name, Value string }

var companionFiles = []pair{
	{"result.json", "Everything in this report, for programs."},
	{latencyLog, "The full histograms, as an HdrHistogram interval log."},
	{"scenario.yaml", "The scenario as it ran, with every default filled in."},
	{"history.bin", "The recorded operations that the checks judged."},
	{"inputs.csv", "The application's inputs that gave no output, or several."},
	{"output.txt", "What the application appended."},
	{"shards/", "Each shard's own report and history."},
	{"logs/", "The output of the nodes and instances that were launched."},
}

func loadRun(dir string) (run, error) {
	saved, err := result.Load(dir)
	if err != nil {
		return run{}, badResult(err)
	}
	// A picture is a page, and not text. It is shown only inside a sandbox.
	pictures := make([]string, len(saved.Anomalies))
	for i := range saved.Anomalies {
		pictures[i], saved.Anomalies[i].Visualization = saved.Anomalies[i].Visualization, ""
	}
	makePlain(reflect.ValueOf(saved).Elem())
	for i, picture := range pictures {
		saved.Anomalies[i].Visualization = drawnOnceShown(picture)
	}

	r := run{Run: saved, dir: dir}
	for _, file := range companionFiles {
		if _, err := os.Stat(filepath.Join(dir, file.Name)); err == nil {
			r.Files = append(r.Files, file)
		}
	}
	return r, nil
}

func (r run) files() []file {
	return []file{
		{"report.html", func(w io.Writer) error { return writeHTML(w, r) }},
		{"junit.xml", func(w io.Writer) error { return writeJUnit(w, r) }},
		{"summary.md", func(w io.Writer) error { return writeMarkdown(w, r) }},
	}
}

func (r run) summary(color bool) string { return terminalSummary(r, color) }

// makePlain disarms every string under v. It reflects so that a field added to
// the result cannot be forgotten.
func makePlain(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(inert.Line(v.String()))
	case reflect.Pointer:
		makePlain(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			makePlain(v.Index(i))
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				makePlain(value)
			}
		}
	default:
	}
}

// FlatOut means that there was no schedule, so latency is closed-loop.
func (r run) FlatOut() bool { return r.Load.Rate <= 0 }

// Measured means that the run got past its warm-up.
func (r run) Measured() bool { return r.DurationS > 0 }

// fireAndForget means that the broker acknowledged nothing.
func (r run) fireAndForget() bool { return r.Load.Acks == "0" }

// ackedWord says what the count of acknowledgements really counted.
func (r run) ackedWord() string {
	if r.fireAndForget() {
		return "written to the socket"
	}
	return "acknowledged"
}
