package linearizability

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

func TestAFindingNamesTheFaultsNearItAndAFaultItsCost(t *testing.T) {
	r := checkSketch(t, `
		1 put p msg=a offset=0
		2 fault chaos began=1 cause=pause text=early
		40 put p msg=b offset=1
		44 fault chaos began=41 cause=node-stop text=kill
		44 fault chaos began=41 cause=failover text=kill
		42.1 crashed c subscription=read-back
		42 fault chaos cause=consumer-crash text=crash
		89 fault chaos began=88 text=late
		log a=0`)
	if got, want := finding(r, Lost).Faults, []string{"41.000000 s to 44.000000 s  kill", "42.000000 s  crash"}; !reflect.DeepEqual(got, want) {
		t.Errorf("the faults near the loss are %q, want %q", got, want)
	}
	want := Fault{Cause: history.NodeStop, Text: "kill", Start: 41 * time.Second, End: 44 * time.Second, Lost: 1}
	if len(r.Faults) != 4 || r.Faults[1] != want || r.Faults[0].Lost+r.Faults[2].Lost+r.Faults[3].Lost != 0 {
		t.Errorf("the faults are %+v, want four with only %+v costly", r.Faults, want)
	}
}

func TestEachModelDrawsWhatItRefutes(t *testing.T) {
	for _, c := range []struct {
		anomaly    Anomaly
		text, want string
	}{
		{NotLinearizable, "1 put p msg=</script><b> offset=7\n 2 put q msg=b offset=0\n log b=0 </script><b>=7", "append b at offset 0"},
		{OffsetRegression, "1 offset-commit c began=1 offset=5 tag=x\n 3 offset-fetch c began=2", "fetch no offset"},
		{Duplicate, "1 put p msg=a\n 2 read c msg=a\n 3 ack c msg=a\n 4 read c msg=a", `"deliver"`},
	} {
		page := finding(checkSketch(t, c.text), c.anomaly).Visualization
		if !strings.Contains(page, "<html") || !strings.Contains(page, c.want) || strings.Contains(page, "</script><b>") {
			t.Errorf("the picture of %s lacks %q, or lets markup through; it has %d bytes", c.anomaly, c.want, len(page))
		}
	}
}

func TestAnUndecidedWindowIsInconclusive(t *testing.T) {
	// The one legal order puts first the commit that porcupine tries last, and
	// it has every subset of the others to try before that.
	text := "1 put p msg=a\n 1 read c msg=a\n 99 caught-up c\n 2 offset-commit c began=1 offset=0 tag=first\n"
	for i := range 40 {
		text += fmt.Sprintf("50 offset-commit c began=%d offset=1 tag=t%d\n", 3+i, i)
	}
	text += "50 offset-fetch c began=49 offset=0 tag=first"
	r := mustCheck(t, sketch(t, text), Options{porcupineTimeout: 20 * time.Millisecond})
	if r.Verdict != Inconclusive || !strings.Contains(r.String(), "did not decide a window of a committed offset") {
		t.Error(r)
	}
}

func TestAFaultHasPorcupineCoverEverything(t *testing.T) {
	const n = 2000
	s := healthy(rand.New(rand.NewPCG(1, 1)), n, 3, 5)
	s.fault(history.Failover)
	r := s.check(t, Options{windowBits: 4, porcupineBudget: 10})
	if want := []Coverage{{"partition log", n, n}}; !reflect.DeepEqual(r.Coverage, want) {
		t.Errorf("got %+v, want %+v", r.Coverage, want)
	}
}

func TestWeakTransactionsExcuseNoOtherLoss(t *testing.T) {
	r := checkSketch(t, `
		"promise": {"atomicity": {"waived": true}}
		1 put p msg=a offset=0 txn=t
		2 txn-commit p txn=t
		3 txn-end p txn=t
		4 put p msg=b offset=2
		log`)
	if f := finding(r, Lost); r.Verdict != Fail || f.Count != 2 || f.Excuse != "" {
		t.Error(r)
	}
}

func TestAHistoryThatProvesNothingIsInconclusive(t *testing.T) {
	for text, want := range map[string]string{
		"1 put p msg=a":                                                   "Nothing read the messages",
		"1 put p msg=a\n 2 read c msg=a":                                  "not reached by subscription default",
		"1 put p msg=a\n 2 processed c msg=a":                             "end of its work was not reached",
		`"delivery": "at-most-once"` + "\n 1 put p msg=a\n 2 caught-up c": "No message arrived anywhere",
		"1 put p msg=a offset=0 txn=t\n log":                              "No transaction committed",
	} {
		if r := checkSketch(t, text); r.Verdict != Inconclusive || !strings.Contains(r.String(), want) {
			t.Errorf("want doubt with %q, got:\n%v", want, r)
		}
	}
}

func TestAForgottenOutcomeIsAnError(t *testing.T) {
	var file bytes.Buffer
	w, err := history.NewWriter(&file, history.Header{Subscriptions: 1, Views: []history.ViewSpec{{Processes: true}}})
	if err != nil {
		t.Fatal(err)
	}
	w.NewProcess().Record(&history.Event{Kind: history.Processed, View: 1})
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	h, err := history.Parse(file.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	if r, err := Check(t.Context(), h, Options{}); !errors.Is(err, history.ErrMalformed) {
		t.Errorf("got %v and %v", r, err)
	}
}

func TestScratchFilesAreRemovedAndTheirAbsenceIsAnError(t *testing.T) {
	h, dir := sketch(t, "1 put p msg=a offset=0\n 2 offset-fetch c began=1\n log a=0"), t.TempDir()
	mustCheck(t, h, Options{TempDir: dir})
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
	if r, err := Check(t.Context(), h, Options{TempDir: filepath.Join(dir, "missing")}); err == nil {
		t.Errorf("with nowhere to write, got:\n%v", r)
	}
}
