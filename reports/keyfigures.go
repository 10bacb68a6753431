package reports

import (
	"strings"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/reports/internal/format"
)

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
