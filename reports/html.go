package reports

import (
	"embed"
	"html/template"
	"io"
	"strings"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/reports/internal/chart"
	"github.com/brokerlab/brokerlab/reports/internal/format"
	"github.com/brokerlab/brokerlab/reports/internal/page"
)

//go:embed *.html.tmpl
var templateFiles embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{"count": format.Count, "frame": page.Frame}).ParseFS(templateFiles, "*.html.tmpl"))

func writeHTML(w io.Writer, r run) error {
	var frames []string
	for _, a := range r.Anomalies {
		frames = append(frames, a.Visualization)
	}
	return writePage(w, "run.html.tmpl", r.Outcome().Text+": "+r.Name, r, frames...)
}

func writePage(w io.Writer, name, title string, d document, frames ...string) error {
	var body strings.Builder
	if err := templates.ExecuteTemplate(&body, name, d); err != nil {
		return err
	}
	return page.Write(w, title+" · brokerlab", template.HTML(body.String()), frames...)
}

// drawnOnceShown delays the last call of porcupine's script. It measures its text,
// and a sandboxed frame may run before it has a size, when all text measures zero.
func drawnOnceShown(picture string) string {
	const draw = "render(data)"
	at := strings.LastIndex(picture, draw)
	if at < 0 {
		return picture
	}
	return picture[:at] + ";new ResizeObserver((_, o) => { if (document.body.clientWidth > 0) { o.disconnect(); " + draw + " } }).observe(document.body)" + picture[at+len(draw):]
}

// figure is a chart and the table behind it.
type figure struct {
	Chart chart.Chart
	Table table
}

// titledFigure is one of several in a section.
type titledFigure struct {
	Title  string
	Figure figure
}

// keyFigure is one of the large numbers at the top of the page.
type keyFigure struct{ Name, Value, Unit, Note string }

func (f keyFigure) amount() string { return strings.TrimSpace(f.Value + " " + f.Unit) }

// KeyFigures are the four numbers that a reader would quote.
func (r run) KeyFigures() []keyFigure {
	throughput := keyFigure{Name: "Throughput", Value: absent, Note: "not measured"}
	if r.Measured() {
		throughput = keyFigure{"Throughput", format.Number(r.Throughput.MessagesPerS), "msg/s", r.againstRateAsked()}
	}
	return []keyFigure{
		throughput,
		r.p99Figure("Publish p99", r.Latency.Publish),
		r.p99Figure("End-to-end p99", r.Latency.EndToEnd),
		{"Messages sent", format.Count(r.Messages.Sent), "", format.Count(r.Messages.Acked) + " " + r.ackedWord()},
	}
}

func (r run) p99Figure(name string, l result.Latency) keyFigure {
	if l.Count <= 0 {
		return keyFigure{Name: name, Value: absent, Note: "no samples"}
	}
	note := "p50 " + format.Micros(l.P50) + ", max " + format.Micros(l.Max)
	if (percentile{oneIn: 100}).thin(l.Count) {
		note += "; only " + format.Counted(l.Count, "sample")
	}
	if r.FlatOut() {
		name += ", closed-loop"
	}
	value, unit, _ := strings.Cut(format.Micros(l.P99), " ")
	return keyFigure{name, value, unit, note}
}
