package loadgen

import (
	"fmt"
	"io"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

var metricTags = [metrics]string{
	publish: "publish", endToEnd: "end_to_end", publishFromSend: "publish_from_send", generatorLag: "generator_lag",
}

// latencyLog writes HdrHistogram's interval log. The library's own writer keeps
// only whole seconds of the base time, so the lines around its histograms are ours.
type latencyLog struct {
	out io.Writer
	err error
}

func (l *latencyLog) begin(start time.Time) {
	seconds := float64(start.UnixMilli()) / 1000
	_, l.err = fmt.Fprintf(l.out, "#[Histogram log format version 1.3]\n"+
		"#[StartTime: %.3f (seconds since epoch), %s]\n"+
		"#[BaseTime: %.3f (seconds since epoch)]\n"+
		"\"StartTimestamp\",\"Interval_Length\",\"Interval_Max\",\"Interval_Compressed_Histogram\"\n",
		seconds, start.UTC().Format(time.RFC3339), seconds)
}

func (l *latencyLog) write(from, to time.Duration, interval histograms) {
	for m, h := range interval {
		if l.err != nil || h.TotalCount() == 0 {
			continue
		}
		var encoded []byte
		if encoded, l.err = h.Encode(hdrhistogram.V2CompressedEncodingCookieBase); l.err == nil {
			_, l.err = fmt.Fprintf(l.out, "Tag=%s,%.3f,%.3f,%.3f,%s\n",
				metricTags[m], from.Seconds(), (to - from).Seconds(), float64(h.Max())/float64(time.Millisecond), encoded)
		}
	}
}
