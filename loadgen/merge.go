package loadgen

import (
	"fmt"
	"io"
	"time"

	"github.com/brokerlab/brokerlab/internal/result"
)

// Recording is what one of several machines saved of its share of a load.
type Recording struct {
	// Name is what an error blames.
	Name       string
	Latency    result.Latencies
	Timeline   []result.Interval
	LatencyLog io.Reader
}

// Merge adds up the recordings' histograms and timelines, and writes one latency
// log. Intervals are matched by the time since each machine's own start. A log
// holds no histograms of the warm-up, so that has no percentiles.
func Merge(recordings []Recording, start time.Time, latencies io.Writer) (result.Latencies, []result.Interval, error) {
	var tracks []*track
	for _, r := range recordings {
		tracks = append(tracks, &track{Recording: r, log: newLatencyReader(r.LatencyLog)})
	}
	out, totals, current := latencyLog{out: latencies}, newHistograms(), newHistograms()
	out.begin(start)
	var timeline []result.Interval
	for fromS := 0.0; ; {
		// A machine that was slow to sample has a longer interval, which the others then match.
		interval, left := result.Interval{StartS: fromS, EndS: fromS}, false
		for _, t := range tracks {
			if len(t.Timeline) > 0 {
				interval.EndS, left = max(interval.EndS, t.Timeline[0].EndS), true
			}
		}
		if !left {
			break
		}
		for _, t := range tracks {
			if err := t.addTo(&interval, current); err != nil {
				return result.Latencies{}, nil, fmt.Errorf("%s: %w", t.Name, err)
			}
		}
		interval.Publish, interval.EndToEnd, interval.GeneratorLag = spreadOf(current[publish]), spreadOf(current[endToEnd]), spreadOf(current[generatorLag])
		out.write(secondsOf(fromS), secondsOf(interval.EndS), current)
		totals.merge(current)
		current.reset()
		timeline, fromS = append(timeline, interval), interval.EndS
	}
	for _, t := range tracks {
		if err := t.checkCounts(); err != nil {
			return result.Latencies{}, nil, fmt.Errorf("%s: %w", t.Name, err)
		}
	}
	return latenciesOf(totals), timeline, out.err
}

func secondsOf(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// track is what is left of a recording.
type track struct {
	Recording
	log *latencyReader
	// last holds what was waiting, which stays so once the timeline has ended.
	last result.Interval
}

// addTo takes the intervals whose middle the merged one covers.
func (t *track) addTo(sum *result.Interval, into histograms) error {
	for len(t.Timeline) > 0 && min(t.Timeline[0].EndS, (t.Timeline[0].StartS+t.Timeline[0].EndS)/2) <= sum.EndS {
		t.last, t.Timeline = t.Timeline[0], t.Timeline[1:]
		sum.Due += t.last.Due
		sum.Sent += t.last.Sent
		sum.Acked += t.last.Acked
		sum.Errors += t.last.Errors
		sum.Received += t.last.Received
		sum.PublishBins, sum.EndToEndBins = sum.PublishBins.Plus(t.last.PublishBins), sum.EndToEndBins.Plus(t.last.EndToEndBins)
	}
	sum.Waiting += t.last.Waiting
	sum.LargestBacklog = max(sum.LargestBacklog, t.last.LargestBacklog)
	for i, backlog := range t.last.Backlog {
		if i == len(sum.Backlog) {
			sum.Backlog = append(sum.Backlog, 0)
		}
		sum.Backlog[i] += backlog
		sum.LargestBacklog = max(sum.LargestBacklog, sum.Backlog[i])
	}
	// The log rounds its times to a millisecond.
	return t.log.readUntil(t.last.StartS+0.001, into)
}

func (t *track) checkCounts() error {
	l := t.Latency
	for m, want := range [metrics]int64{publish: l.Publish.Count, endToEnd: l.EndToEnd.Count, publishFromSend: l.PublishFromSend.Count, generatorLag: l.GeneratorLag.Count} {
		if got := t.log.counts[m]; got != want {
			return fmt.Errorf("it has %d latencies tagged %s, and the result beside it counts %d", got, metricTags[m], want)
		}
	}
	return nil
}
