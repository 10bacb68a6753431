package reports_test

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"html"
	"strings"
	"testing"

	"github.com/anishathalye/porcupine"

	"github.com/brokerlab/brokerlab/internal/result"
)

// bankRun passes, though its consumers' crashes repeat transfers.
func bankRun() *result.Run {
	r := passingRun()
	r.Name, r.EndToEndUntil = "bank", "the last stage has applied the transfer"
	r.Load.Pattern, r.Load.Delivery, r.Load.Guard = "pipeline", "at-least-once", "none"
	r.Groups = &result.Groups{Commits: result.Outcomes{OK: 1412, Unknown: 1}, Probes: 96, Rebalances: 4, Crashes: 2, Redelivered: 31}
	r.Transactions = &result.Transactions{Committed: 1200, Aborted: 3, Zombies: 2, Fenced: 2}
	r.Coverage.Models = []result.Model{{Name: "log", Checked: 120000, Total: 240000}, {Name: "offsets", Checked: 1509, Total: 1509}}
	r.Faults = []result.Fault{
		{Cause: "consumer crash", Text: "consumer 2 crashed before its commit", StartS: 4, EndS: 4, Repeated: 19},
		{Cause: "consumer crash", Text: "consumer 1 crashed before its commit", StartS: 7, EndS: 8.5, Repeated: 12},
		{Cause: "resend"},
	}
	r.Anomalies = append(r.Anomalies,
		result.Anomaly{Kind: "repeated-processing", Count: 31, Allowed: true, Promise: "At-most-once processing", Meaning: "It had its effect more than once.",
			Excuse: "At least once allows repeats.", Faults: []string{"consumer 2 crashed at 4s"}, Examples: []result.Example{{Text: "Message 9 was processed twice."}}},
		result.Anomaly{Kind: "broken-invariant", Count: 1, Allowed: true, Meaning: "A rule did not hold.", Excuse: "Repeats are allowed."})
	r.Bank = &result.Bank{
		Source: "the topics, read back", Accounts: 100, Opening: 100000, Withdrawn: 51000, Deposited: 51420, Closing: 100420, LowestBalance: 3,
		Transfers: 9000, AppliedOnce: 8900, Declined: 69, Repeated: 31,
		Invariants: []result.Invariant{{Rule: "Money is conserved", Found: "420 were created."}, {Rule: "No balance is negative", Held: true, Found: "The lowest is 3."}},
	}
	return r
}

// picturedRun has porcupine's picture of a read that misses an earlier write.
func picturedRun() *result.Run {
	register := porcupine.Model{
		Init: func() any { return 0 },
		Step: func(state, in, out any) (bool, any) {
			if in != nil {
				return true, in
			}
			return out == state, state
		},
		DescribeOperation: func(in, out any) string { return fmt.Sprintf("commit %v, fetch %v", in, out) },
	}
	_, info := porcupine.CheckOperationsVerbose(register, []porcupine.Operation{{Input: 7, Return: 2}, {ClientId: 1, Call: 3, Output: 0, Return: 5}}, 0)
	var picture strings.Builder
	if err := porcupine.Visualize(register, info, &picture); err != nil {
		panic(err)
	}
	r := bankRun()
	r.Verdict = result.Fail
	r.Anomalies = append(r.Anomalies, result.Anomaly{Kind: "offset-regression", Count: 1, Promise: "Durable commits", Meaning: "An old offset was fetched.", Visualization: picture.String()})
	return r
}

func TestEveryFormatAccountsForDelivery(t *testing.T) {
	for name, text := range render(t, bankRun()).byFormat() {
		t.Run(name, func(t *testing.T) {
			wantText(t, strings.Join(strings.Fields(html.UnescapeString(text)), " "), "pipeline, at-least-once, guard: none", "1,412", "commit of unknown outcome", "2 of 2", "zombies fenced",
				"2 × consumer crash, 1 × resend.", "Faults near it in time: consumer 2 crashed at 4s.", "100,420", "broken, allowed", "420 were created.",
				"until the last stage has applied the transfer.")
			wantNoText(t, text, "Guarantee broken", "failed commit")
		})
	}
	for _, text := range render(t, picturedRun()).byFormat() {
		wantText(t, text, "Guarantee broken: Durable commits.")
	}
}

func TestTheHeadlineKeepsProcessingApartFromTheBroker(t *testing.T) {
	r := bankRun()
	wantText(t, render(t, r).html, "The broker kept its promise. Processing had flaws that this configuration allows: 31 repeated-processing, 1 broken-invariant.")
	r.Verdict, r.Anomalies[len(r.Anomalies)-1].Allowed = result.Fail, false
	page := render(t, r).html
	wantText(t, page, "Processing failed verification")
	wantNoText(t, page, "broken, allowed")
	r.Anomalies[0].Count = 1
	wantText(t, render(t, r).html, "The broker failed verification.")
}

func TestFaultsAreListedAndThoseWithATimeAreShaded(t *testing.T) {
	page := render(t, bankRun()).html
	wantText(t, between(t, page, `id="faults"`, "</section>"), ">7.00–8.50<", `"Repeated">12<`, `resend</th><td data-name="Seconds">–<`)
	if n := strings.Count(between(t, page, `id="throughput"`, "</section>"), `class="band alarm" `); n != 2 {
		t.Errorf("%d faults are shaded, want 2", n)
	}
	wantText(t, page, "log, 120,000 of 240,000 (50%); offsets, 1,509 of 1,509 (100%)")
}

func TestAPictureRunsOnlyInsideItsSandbox(t *testing.T) {
	r := picturedRun()
	picture := &r.Anomalies[len(r.Anomalies)-1].Visualization
	*picture += `"></iframe><marquee>`
	out := render(t, r)
	framed := html.UnescapeString(between(t, between(t, out.html, `<iframe sandbox="allow-scripts" `, "</iframe>"), `srcdoc="`, `"`))
	wantText(t, framed, "<title>Porcupine</title>\n", "o.disconnect(); render(data) } }).observe(document.body)\n    </script>", "<marquee>")
	for _, text := range out.byFormat() {
		wantNoText(t, text, "<script", "<marquee")
	}
	policy := html.UnescapeString(between(t, out.html, `"Content-Security-Policy" content="`, `"`))
	for _, tag := range []string{"script", "style"} {
		hash := sha256.Sum256([]byte(between(t, framed, "<"+tag+">", "</"+tag+">")))
		wantText(t, between(t, policy+";", tag+"-src", ";"), base64.StdEncoding.EncodeToString(hash[:]))
	}
	wantText(t, policy, "default-src 'none'")
	wantNoText(t, between(t, policy+";", "script-src", ";"), "unsafe")
	wantNoText(t, render(t, bankRun()).html, "script-src")
}
