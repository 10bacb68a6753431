package gate

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/brokerlab/brokerlab/internal/figure"
	"github.com/brokerlab/brokerlab/internal/result"
)

const p50 = "end_to_end_p50"

var twoMetrics = rule{gated: []string{p50, figure.CPUPerMessage}, margin: 0.1}

// machine makes runs with log-normal noise, of which one in twenty is twice as slow.
type machine struct {
	*rand.Rand
	noise float64
}

func (m machine) run(latency, cpu float64) result.Sample {
	noisy := func(value float64) float64 {
		if m.IntN(20) == 0 {
			value *= 2
		}
		return value * math.Exp(m.noise*m.NormFloat64())
	}
	return result.Sample{Figures: map[string]float64{p50: noisy(1000 * latency), figure.CPUPerMessage: noisy(10 * cpu)}}
}

// shares runs default gates on a machine whose speed also drifts from pair to pair.
func shares(noise, latency, cpu float64, gates int) (pass, fail, meanPairs float64) {
	m, looks := machine{rand.New(rand.NewPCG(1, 2)), noise}, pairedLooks(DefaultPairs, 2)
	for range gates {
		e, verdict := evidence{paired: true}, result.Inconclusive
		for _, l := range looks {
			for len(e.baseline) < l.runs {
				drift := math.Exp(0.3 * m.NormFloat64())
				e.baseline, e.candidate = append(e.baseline, m.run(drift, drift)), append(e.candidate, m.run(drift*latency, drift*cpu))
			}
			if verdict, _ = decide(e, twoMetrics, l.rank); verdict != result.Inconclusive {
				break
			}
		}
		if meanPairs += float64(len(e.baseline)); verdict == result.Pass {
			pass++
		} else if verdict == result.Fail {
			fail++
		}
	}
	return pass / float64(gates), fail / float64(gates), meanPairs / float64(gates)
}

func TestVerdictsUnderSimulatedNoise(t *testing.T) {
	type span [2]float64
	for _, c := range []struct {
		name                string
		noise, latency, cpu float64
		pass, fail          span
		mostPairs           float64
	}{
		{"identical and quiet", 0.03, 1, 1, span{0.99, 1}, span{0, 0}, 18},
		{"identical and noisy", 0.1, 1, 1, span{0.7, 1}, span{0, 0}, 60},
		{"identical and very noisy", 0.25, 1, 1, span{0, 0.5}, span{0, 0.01}, 60},
		{"25% more CPU", 0.1, 1, 1.25, span{0, 0}, span{0.95, 1}, 45},
		{"50% more latency", 0.1, 1.5, 1, span{0, 0}, span{1, 1}, 18},
		{"faster", 0.1, 0.6, 0.6, span{1, 1}, span{0, 0}, 18},
		// These two are the worst cases, where the error rate is reached.
		{"both at the margin", 0.1, 1.1, 1.1, span{0, errorRate}, span{0.01, errorRate + 0.01}, 60},
		{"one just past the margin", 0.1, 0.5, 1.1001, span{0, errorRate}, span{0, errorRate}, 60},
	} {
		pass, fail, pairs := shares(c.noise, c.latency, c.cpu, 300)
		t.Logf("%s: %.3f pass, %.3f fail, %.1f pairs", c.name, pass, fail, pairs)
		if pass < c.pass[0] || pass > c.pass[1] || fail < c.fail[0] || fail > c.fail[1] || pairs > c.mostPairs {
			t.Errorf("%s: want pass in %v, fail in %v and at most %v pairs", c.name, c.pass, c.fail, c.mostPairs)
		}
	}
}

// This counts every sequence of coins, and so shares nothing with the planner's recurrence.
func TestLooksKeepTheErrorRateOverAllOfThem(t *testing.T) {
	for metrics := 1; metrics <= 3; metrics++ {
		looks, wrong := pairedLooks(21, metrics), 0
		for coins := range uint(1 << 21) {
			if slices.ContainsFunc(looks, func(l look) bool { return bits.OnesCount(coins&(1<<l.runs-1)) < l.rank }) {
				wrong++
			}
		}
		if got, allowed := float64(wrong)/(1<<21), errorRate/float64(metrics); len(looks) != 3 || got > allowed || got < allowed/3 {
			t.Errorf("%d metrics: %v are wrong with a chance of %.4f, want close below %.4f", metrics, looks, got, allowed)
		}
	}
}

func TestUnpairedRanksAreMannAndWhitneys(t *testing.T) {
	// The published critical values for 2.5% on one side are one less.
	for runs, want := range map[[2]int]int{{10, 10}: 24, {20, 20}: 128, {5, 8}: 7, {2, 8}: 1, {2, 7}: 0, {1, 39}: 1, {1, 38}: 0} {
		if got := unpairedRank(runs[0], runs[1], 2); got != want {
			t.Errorf("%v: got %d, want %d", runs, got, want)
		}
	}
}

func TestOneSavedRunRaisesNoMoreFalseAlarms(t *testing.T) {
	const gates = 1000
	m, rank, failed := machine{rand.New(rand.NewPCG(3, 4)), 0.2}, unpairedRank(1, 39, 2), 0
	for range gates {
		e := evidence{baseline: []result.Sample{m.run(1, 1)}}
		for range 39 {
			e.candidate = append(e.candidate, m.run(1.1, 1.1))
		}
		if verdict, _ := decide(e, twoMetrics, rank); verdict == result.Fail {
			failed++
		}
	}
	if failed == 0 || failed > gates*(errorRate+0.015) {
		t.Errorf("%d of %d failed at exactly the margin", failed, gates)
	}
}

// pairsOf takes a zero for a run that gave no figure.
func pairsOf(name string, baseline float64, candidates ...float64) evidence {
	e := evidence{paired: true}
	for _, value := range candidates {
		figures := map[string]float64{}
		if value > 0 {
			figures[name] = value
		}
		e.baseline, e.candidate = append(e.baseline, result.Sample{Figures: map[string]float64{name: baseline}}), append(e.candidate, result.Sample{Figures: figures})
	}
	return e
}

func TestCompare(t *testing.T) {
	for _, c := range []struct {
		name, metric string
		baseline     float64
		candidates   []float64
		want         result.Verdict
	}{
		{"one outlier is forgiven", p50, 1000, []float64{1000, 1010, 990, 1050, 5000}, result.Pass},
		{"two are not", p50, 1000, []float64{1000, 1010, 990, 5000, 5000}, result.Inconclusive},
		{"one lucky run does not save it", p50, 1000, []float64{900, 1200, 1300, 1200, 1250}, result.Fail},
		{"a run without a figure counts as the outlier", p50, 1000, []float64{1000, 1010, 990, 0, 5000}, result.Inconclusive},
		{"and as the lucky run", p50, 1000, []float64{900, 1200, 1300, 1200, 0}, result.Inconclusive},
		{"two leave no interval", p50, 1000, []float64{1000, 1000, 1000, 0, 0}, result.Inconclusive},
		{"a few microseconds are no regression", p50, 50, []float64{65, 65, 65, 65, 65}, result.Pass},
		{"a baseline of zero", figure.Unavailability, 0, []float64{9e5, 9e5, 9e5, 9e5, 9e5}, result.Fail},
		{"less throughput is worse", figure.Throughput, 1000, []float64{800, 800, 800, 800, 800}, result.Fail},
		{"more is not", figure.Throughput, 1000, []float64{2000, 2000, 2000, 2000, 2000}, result.Pass},
	} {
		if got := compare(pairsOf(c.metric, c.baseline, c.candidates...), c.metric, 0.1, 2); got.Verdict != c.want {
			t.Errorf("%s: got %+v, want %s", c.name, got, c.want)
		}
	}
}

func TestTheDetectableChangeIsWhereItStartsToFail(t *testing.T) {
	runs := []float64{940, 970, 1000, 1020, 1080}
	detectable := *compare(pairsOf(p50, 1000, runs...), p50, 0.1, 2).Detectable
	for factor, want := range map[float64]result.Verdict{detectable * 1.001: result.Fail, detectable / 1.001: result.Inconclusive} {
		if got := compare(pairsOf(p50, 1000/factor, runs...), p50, 0.1, 2); got.Verdict != want {
			t.Errorf("worse by a factor of %.4f: got %s, want %s", factor, got.Verdict, want)
		}
	}
}
