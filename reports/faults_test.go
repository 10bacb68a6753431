package reports_test

import (
	"html"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/internal/result"
)

func failoverRun() *result.Run {
	r := passingRun()
	r.Load.Topics, r.Load.Partitions = 1, 6
	r.Faults = []result.Fault{{
		Cause: "kill", Text: "kill node 2 (leader)", StartS: 5, EndS: 9.25,
		Scheduled: &result.Scheduled{Bit: true, Evidence: "the process exited"},
		Cost: &result.Cost{
			NoWrites: result.Gap{US: 41_000}, Stalled: 2, ShortestGapUS: 2000, PartitionsOmitted: 4,
			Partitions: []result.PartitionGap{{Partition: 4, Gap: result.Gap{StartS: 5.002, US: 1_620_000}}, {Partition: 1, Gap: result.Gap{US: 1_610_000}}},
			Recovery:   result.Recovered, RecoveryUS: 1_870_000, LatePublishUS: 18_000, LateEndToEndUS: 22_000,
			WorstPublishUS: 1_640_000, WorstEndToEndUS: 1_790_000,
		},
	}}
	for i := range r.Timeline {
		r.Timeline[i].Backlog = []int64{0}
	}
	r.Timeline[3].Backlog[0], r.Timeline[3].LargestBacklog, r.Timeline[3].Waiting = 4321, 4321, 9876
	r.Ownership = &result.Ownership{
		Partitions: []result.OwnedPartition{
			{Subscription: 1, Tenures: []result.Tenure{{Consumer: 1, EndS: 6}, {Consumer: 2, StartS: 6.25, EndS: 12}}},
			{Subscription: 2, Tenures: []result.Tenure{{Consumer: 3, EndS: 12}}},
		},
		Rebalances: []result.Rebalance{{Subscription: 1, StartS: 6, EndS: 6.25, PauseUS: 250_000, Paused: 6, Moved: 3}},
	}
	return r
}

func flat(text string) string { return strings.Join(strings.Fields(html.UnescapeString(text)), " ") }

func TestEveryFormatLeadsWithWhatAFailoverCost(t *testing.T) {
	for name, text := range render(t, failoverRun()).byFormat() {
		t.Run(name, func(t *testing.T) {
			wantText(t, between(t, flat(text), "Time without writes", passingRun().Promise[0]),
				"1.62", "2 of 6 partitions stalled; 41.0 ms in all at once", "1.87", "publish 1.64 s, end to end 1.79 s", "Messages lost", "none repeated")
			wantText(t, flat(text), "kill node 2 (leader)", "the longest pause was 250 ms, at 6.00 s")
		})
	}
}

func TestEveryChartOverTimeLabelsTheFault(t *testing.T) {
	page := render(t, failoverRun()).html
	if labels, charts := strings.Count(page, ">kill node 2 (leader)</text>"), strings.Count(page, ">Time since the load began<"); labels != charts || charts != 8 {
		t.Errorf("%d of %d charts label the fault, want 8", labels, charts)
	}
	wantText(t, between(t, page, `id="faults"`, "</section>"), "bit, as scheduled", "The process exited.", "<td>4</td><td>5.002</td><td>1.62 s</td>", "4 more", "18.0 ms to publish")
	wantText(t, between(t, page, `id="backlog"`, "</section>"), "The most was 4,321", "<td>9,876</td><td>4,321</td>")
	wantText(t, between(t, page, `id="ownership"`, "</section>"), "<title>consumer 2</title>", "subscription 2", "<td>250 ms</td><td>6</td><td>3</td>")
}

func TestWhatIsNotKnownIsNeverShownAsAFigure(t *testing.T) {
	r := failoverRun()
	f := &r.Faults[0]
	f.Cost.Recovery, f.Cost.Partitions[0].Open, f.Cost.Unacknowledged = result.NotRecovered, true, 77
	quiet := *f
	quiet.Cost = &result.Cost{Recovery: result.Recovered, RecoveryUS: 5_550_000}
	r.Faults = append(r.Faults, quiet,
		result.Fault{Text: "pause leader", Scheduled: &result.Scheduled{}},
		result.Fault{Text: "isolate node 1", StartS: 1, Scheduled: &result.Scheduled{Error: "no such link"}},
		result.Fault{Text: "reset node 3", StartS: 2, Scheduled: &result.Scheduled{Evidence: "no connection was open"}})
	r.Anomalies = nil
	text := flat(summary(t, save(t, r), false))
	wantText(t, text, "writes: >1.62 s", "Time to recover: did not recover", "77 never acknowledged", "Messages lost: – - the history was not checked",
		"3. pause leader: never fired", "4. isolate node 1: failed - No such link.", "5. reset node 3: did not bite")
	wantNoText(t, text, "1.87", "5.55")
}

func TestARecoveryThatWasCutShortStillLeads(t *testing.T) {
	r := failoverRun()
	r.Faults = append(r.Faults, result.Fault{Text: "pause", StartS: 7, Cost: &result.Cost{Recovery: result.Recovered}})
	r.Faults[0].Cost.Recovery = result.Overtaken
	wantText(t, flat(summary(t, save(t, r), false)), "2. pause, at 7.00 s", "Time to recover: ≥1.87 s - fault 1: the next fault came before a calm second")
}

func TestALossSaysWhetherItWasAllowed(t *testing.T) {
	r := failoverRun()
	r.Faults[0].Lost = 1234
	for allowed, want := range map[bool]string{true: "1,234 - allowed in this run", false: "1,234 - not allowed in this run"} {
		r.Anomalies = []result.Anomaly{{Kind: "lost", Count: 1234, Allowed: allowed}}
		wantText(t, summary(t, save(t, r), false), "Messages lost: "+want)
	}
}

func TestThePageSaysWhatWasLeftOut(t *testing.T) {
	r := failoverRun()
	r.Load.Subscriptions, r.Ownership.PartitionsOmitted, r.Ownership.CutAtS, r.Ownership.RebalancesOmitted = 20, 9998, 8, 30
	wantText(t, render(t, r).html, "of 20 subscriptions have a line", "Only 2 of 10,000 are drawn", "The bars stop at 8 s", "the 30 shortest pauses", "31 times")
}
