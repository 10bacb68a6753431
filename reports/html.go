package reports

import (
	"embed"
	"html/template"
	"io"
	"strings"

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
