package linearizability

import (
	"bytes"
	"flag"
	"reflect"
	"testing"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// TestMain seeds the properties. Flags on the command line, such as
// -rapid.seed=0 -rapid.checks=10000, still override it.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	goleak.VerifyTestMain(m)
}

var deliveries = []history.Delivery{history.AtMostOnce, history.AtLeastOnce, history.ExactlyOnce}

func drawShape(t *rapid.T) shape {
	return shape{
		producers: rapid.IntRange(1, 4).Draw(t, "producers"), partitions: rapid.IntRange(1, 4).Draw(t, "partitions"),
		batch: rapid.IntRange(2, 6).Draw(t, "batch"), members: rapid.IntRange(0, 3).Draw(t, "members"),
		delivery:     rapid.SampledFrom(deliveries).Draw(t, "delivery"),
		transactions: rapid.Bool().Draw(t, "transactions"), queue: rapid.Bool().Draw(t, "queue"),
		mishaps: rapid.SampledFrom([]int{4, 12, 0}).Draw(t, "mishaps"), crashes: rapid.Bool().Draw(t, "crashes"),
	}
}

func drawOptions(t *rapid.T) Options {
	return Options{windowBits: rapid.UintRange(2, 7).Draw(t, "window bits"), windowsPerShard: rapid.IntRange(2, 20).Draw(t, "windows a shard")}
}

const simulatedEvents = 800

// simulate returns a run's history, and whether its anomaly, if any, got planted.
func simulate(t *testing.T, s shape, seed uint64, plant Anomaly, plantAt int) (h *history.Reader, planted bool) {
	t.Helper()
	var file bytes.Buffer
	w := newWorld(t, &file, s, seed)
	w.plant, w.plantAt = plant, plantAt
	w.run(t, simulatedEvents)
	h, err := history.Parse(file.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	return h, w.planted
}

func TestGeneratedLegalHistoriesPass(t *testing.T) {
	var total Counts
	allowed := counts{}
	rapid.Check(t, func(rt *rapid.T) {
		s := drawShape(rt)
		h, _ := simulate(t, s, rapid.Uint64().Draw(rt, "seed"), "", 0)
		r := mustCheck(t, h, drawOptions(rt))
		if r.Verdict != Pass {
			rt.Fatal(r)
		}
		for a, n := range nonZero(r) {
			if a != map[history.Delivery]Anomaly{history.AtMostOnce: LostProcessing, history.AtLeastOnce: RepeatedProcessing}[s.delivery] {
				rt.Fatalf("%s should not show %s:\n%v", s.delivery, a, r)
			}
			allowed[a] += n
		}
		for _, c := range r.Coverage {
			if c.Checked != c.Total {
				rt.Fatalf("porcupine covered only %+v", c)
			}
		}
		total.Unknown += r.Counts.Unknown
		total.Aborted += r.Counts.Aborted
		total.Redelivered += r.Counts.Redelivered
	})
	if min(total.Unknown, total.Aborted, total.Redelivered, allowed[LostProcessing], allowed[RepeatedProcessing]) == 0 {
		t.Errorf("the histories were too tame to prove much: %+v, %v", total, allowed)
	}
}

// plants says what a run needs for an anomaly, if not just any run will do.
var plants = map[Anomaly]func(*shape){
	CircularRead:       func(s *shape) { s.transactions, s.producers = true, max(s.producers, 2) },
	PrecommittedRead:   func(s *shape) { s.transactions = true },
	TornTransaction:    func(s *shape) { s.transactions = true },
	OffsetRegression:   func(s *shape) { s.members = 2 },
	ZombieCommit:       func(s *shape) { s.members, s.mishaps = 3, 4 },
	TwoOwners:          func(s *shape) { s.members, s.mishaps = 3, 4 },
	BrokenInvariant:    func(s *shape) { s.delivery = history.ExactlyOnce },
	LostProcessing:     func(s *shape) { s.members, s.delivery = 2, history.ExactlyOnce },
	RepeatedProcessing: func(s *shape) { s.members, s.delivery = 2, history.ExactlyOnce },
}

func TestOnePlantedFaultIsAlwaysFound(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		base, seed, options := drawShape(rt), rapid.Uint64().Draw(rt, "seed"), drawOptions(rt)
		plantAt := rapid.IntRange(0, simulatedEvents/2).Draw(rt, "place")
		// Porcupine is left a tenth, so it is the linear checks that must find it.
		options.porcupineBudget = 1
		// Rapid favours the ends of a range, so the seed picks the anomalies.
		for i := seed % 6; i < uint64(len(definitions)); i += 6 {
			a, s := definitions[i].anomaly, base
			if need := plants[a]; need != nil {
				need(&s)
			}
			h, planted := simulate(t, s, seed, a, plantAt)
			r := mustCheck(t, h, options)
			if f := finding(r, a); planted != (f.Count > 0) || planted != (r.Verdict == Fail) {
				rt.Fatalf("planted %s: %v, and got:\n%v", a, planted, r)
			}
		}
	})
}

func TestTheSimulationCanPlantEachFault(t *testing.T) {
	for _, d := range definitions {
		a, s := d.anomaly, shape{producers: 2, partitions: 2, batch: 4, delivery: history.AtLeastOnce}
		if need := plants[a]; need != nil {
			need(&s)
		}
		h, planted := simulate(t, s, 1, a, 100)
		if r := mustCheck(t, h, Options{}); !planted || finding(r, a).Count == 0 {
			t.Errorf("planted %s: %v, and got:\n%v", a, planted, r)
		}
	}
}

func TestConversionChangesNoVerdict(t *testing.T) {
	for i, d := range definitions {
		s := shape{producers: 2, partitions: 2, batch: 4, members: 2, delivery: deliveries[i%3], transactions: i%2 == 0, queue: true, mishaps: 5, crashes: true}
		h, _ := simulate(t, s, uint64(i), d.anomaly, 100)
		var lines bytes.Buffer
		if err := h.WriteJSON(&lines); err != nil {
			t.Fatal(err)
		}
		converted, err := history.Parse(lines.Bytes())
		if err != nil {
			t.Fatal(err)
		}
		if before, after := mustCheck(t, h, Options{}), mustCheck(t, converted, Options{}); !reflect.DeepEqual(before, after) {
			t.Errorf("before:\n%v\nafter:\n%v", before, after)
		}
	}
}
