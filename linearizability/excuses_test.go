package linearizability

import (
	"strings"
	"testing"
)

// In each of these the run has the fault that the promise names, but only in
// the near miss can it have caused the anomaly.
var excusePairs = []pair{
	{"sent long after the power cut, or before its end", Lost, nil, `
		"promise": {"no_loss": {"unless": ["power cut"]}}
		1 put p msg=a offset=0
		- 5 fault chaos began=2 cause=power-cut
		+ 25 fault chaos began=22 cause=power-cut
		20 put p msg=b offset=1
		log a=0`},
	{"in a narrow power cut after a wide one, or in a wide one", Lost, nil, `
		"promise": {"no_loss": {"unless": ["power cut"], "copies": 2}}
		1 put p msg=a offset=0
		5 fault chaos began=2 cause=power-cut nodes=3
		20 put p msg=b offset=1
		- 25 fault chaos began=22 cause=power-cut nodes=1
		+ 25 fault chaos began=22 cause=power-cut nodes=2
		log a=0`},
	{"after a failover, or one of unknown length", Lost, nil, `
		"promise": {"no_loss": {"unless": ["failover"]}}
		1 put p msg=a offset=0
		- 5 fault chaos began=2 cause=failover
		+ 5 fault chaos cause=failover
		20 put p msg=b offset=1
		log a=0`},
	{"long after a pause, or during it", OffsetRegression, nil, `
		"promise": {"fresh_reads": {"unless": ["pause"]}}
		1 put p msg=a
		1 read c msg=a
		2 offset-commit c began=1 offset=1 tag=x
		4 offset-commit c began=3 offset=2 tag=y
		8 fault chaos began=2 cause=pause
		7 offset-fetch c began=6 offset=1 tag=x
		- 31 offset-fetch c began=30 offset=1 tag=x
		+ 31 offset-fetch c began=30 offset=2 tag=y
		40 caught-up c`},
	{"also before a pause, or only during it", OffsetRegression, nil, `
		"promise": {"fresh_reads": {"unless": ["pause"]}}
		1 put p msg=a
		1 read c msg=a
		2 offset-commit c began=1 offset=1 tag=x
		4 offset-commit c began=3 offset=2 tag=y
		- 6 offset-fetch c began=5 offset=1 tag=x
		9 offset-fetch c began=8 offset=1 tag=x
		10 fault chaos began=7 cause=pause
		40 caught-up c`},
	{"of overlapping commits, without a pause or with one", OffsetRegression, nil, `
		"promise": {"fresh_reads": {"unless": ["pause"]}}
		1 put p msg=a
		1 read c msg=a
		2 offset-commit c began=1 offset=1 tag=x
		3 offset-commit c began=1 offset=2 tag=y
		5 offset-fetch c began=4 offset=1 tag=x
		7 offset-fetch c began=6 offset=2 tag=y
		31 offset-fetch c began=30 offset=1 tag=x
		- 36 fault chaos began=35 cause=pause
		+ 8 fault chaos began=5 cause=pause
		40 caught-up c`},
	{"committed after the power cut, or found long after it", OffsetRegression, nil, `
		"promise": {"durable_offsets": {"unless": ["power cut"]}}
		1 put p msg=a
		1 read c msg=a
		- 3 fault chaos began=2 cause=power-cut
		21 offset-commit c began=20 offset=2 tag=y
		+ 23 fault chaos began=22 cause=power-cut
		61 offset-fetch c began=60
		70 caught-up c`},
	{"long after a network fault, or during it", EndRegression, nil, `
		"promise": {"fresh_reads": {"unless": ["network fault"]}}
		1 put p msg=a offset=0
		3 end-offset admin began=2 offset=1
		- 5 fault chaos began=4 cause=network-fault
		+ 35 fault chaos began=4 cause=network-fault
		31 end-offset admin began=30 offset=0
		log a=0`},
	{"when another consumer crashed, or its own", LostProcessing, nil, atMostOnce + `
		2 read c msg=a offset=0
		2 read d msg=b offset=1
		3 processed d msg=b
		- 4 crashed d
		+ 4 crashed c
		5 fault chaos began=3 cause=consumer-crash`},
	{"after the crash, or before it", LostProcessing, nil, atMostOnce + `
		2 read c msg=a offset=0
		2 processed c msg=a
		- 3 crashed c
		4 read c msg=b offset=1
		+ 5 crashed c`},
	{"long before the crash, or just before it", LostProcessing, nil, atMostOnce + `
		- 2 read c msg=a offset=0
		+ 29 read c msg=a offset=0
		30 read c msg=b offset=1
		30 processed c msg=b
		31 crashed c`},
	{"when another partition was revoked, or its own", LostProcessing, nil, atMostOnce + `
		2 read c msg=a offset=0
		2 read c msg=b offset=1
		2 processed c msg=a
		- 3 revoked c partition=1
		+ 3 revoked c partition=0`},
	{"when another consumer's commit failed, or its own", LostProcessing, nil, atMostOnce + `
		2 read c msg=a offset=0
		2 read d msg=b offset=1
		3 processed d msg=b
		- 4 offset-commit d began=3 offset=2 outcome=unknown
		+ 4 offset-commit c began=3 offset=1 outcome=unknown`},
	{"by a service that had crashed long before, or did later", LostProcessing, nil, `
		"promise": {"no_lost_processing": {"unless": ["consumer crash"]}}
		1 put p msg=a
		2 processed app msg=a
		- 3 crashed app
		20 put p msg=b
		+ 21 crashed app
		40 caught-up app`},
	{"a key in two partitions, or a resend in one", Reordered, nil, `
		"promise": {"order": {"unless": ["resend"]}}
		1 put p msg=a key=k offset=1
		- 1 put p msg=b key=k offset=0 partition=1
		+ 1 put p msg=b key=k offset=0
		3 fault chaos cause=resend
		log b=0 a=1`},
}

const atMostOnce = `
	"promise": {"no_lost_processing": {"unless": ["consumer crash", "rebalance", "failed commit"]}}
	1 put p msg=a offset=0
	1 put p msg=b offset=1
	40 caught-up c`

func TestAFindingShowsWhatItsFaultCannotExplain(t *testing.T) {
	r := checkSketch(t, `
		"promise": {"no_loss": {"unless": ["power cut"]}}
		1 put p msg=a offset=0
		1 put p msg=b offset=1
		1 put p msg=c offset=2
		5 fault chaos began=2 cause=power-cut
		20 put p msg=d offset=3
		21 put p msg=e offset=4
		log e=4`)
	f := finding(r, Lost)
	if f.Count != 4 || len(f.Examples) != 1 || !strings.HasPrefix(f.Examples[0].Text, "Message d ") || !strings.Contains(r.Reasons[0], "caused 1 of them") {
		t.Error(r)
	}
}

func TestACheckThatHadNothingToCompareIsNotListed(t *testing.T) {
	r := checkSketch(t, `
		1 txn-init p producer=x epoch=1
		1 put p msg=a txn=t
		2 txn-commit p txn=t
		3 read c msg=a
		4 end-offset admin began=3 offset=1
		9 caught-up c`)
	for _, a := range []Anomaly{Rewound, InconsistentOffset, EndRegression, ZombieCommit} {
		if finding(r, a).Anomaly == a {
			t.Errorf("%s is said to be checked:\n%v", a, r)
		}
	}
}
