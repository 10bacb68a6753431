package loadgen

import (
	"math"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/brokerlab/brokerlab/internal/result"
)

// stepsPerNine is how many points of a curve lie between, say, 99 and 99.9.
const stepsPerNine = 20

func micros(ns int64) int64 { return time.Duration(ns).Round(time.Microsecond).Microseconds() }

func spreadOf(h *hdrhistogram.Histogram) result.Spread {
	if h.TotalCount() == 0 {
		return result.Spread{}
	}
	return result.Spread{
		Count: h.TotalCount(), P50: micros(h.ValueAtPercentile(50)), P99: micros(h.ValueAtPercentile(99)), Max: micros(h.Max()),
	}
}

func latenciesOf(h histograms) result.Latencies {
	return result.Latencies{
		Publish: latencyOf(h[publish]), EndToEnd: latencyOf(h[endToEnd]),
		PublishFromSend: latencyOf(h[publishFromSend]), GeneratorLag: latencyOf(h[generatorLag]),
	}
}

func latencyOf(h *hdrhistogram.Histogram) result.Latency {
	count := h.TotalCount()
	if count == 0 {
		return result.Latency{}
	}
	at := func(percentile float64) int64 { return micros(h.ValueAtPercentile(percentile)) }
	l := result.Latency{
		Count: count, Mean: micros(int64(h.Mean())), Max: micros(h.Max()),
		P50: at(50), P90: at(90), P99: at(99), P999: at(99.9), P9999: at(99.99),
		Curve: []result.Point{{Percentile: 0, US: micros(h.Min())}},
	}
	for step := 1; ; step++ {
		beyond := math.Pow(10, -float64(step)/stepsPerNine)
		percentile := math.Round(100*(1-beyond)*1e10) / 1e10
		if beyond*float64(count) < 1 {
			l.Curve = append(l.Curve, result.Point{Percentile: percentile, US: l.Max})
			return l
		}
		l.Curve = append(l.Curve, result.Point{Percentile: percentile, US: at(percentile)})
	}
}
