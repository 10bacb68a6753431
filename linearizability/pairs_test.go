package linearizability

import "slices"

var pairs = slices.Concat(logPairs, transactionPairs, groupPairs, queuePairs, excusePairs)

var logPairs = []pair{
	{"or never acknowledged", Lost, nil, `
		1 put p msg=a offset=0
		- 2 put p msg=b offset=1
		+ 2 put p msg=b outcome=unknown
		log a=0`},
	{"or dropped by retention", Lost, nil, `
		+ "promise": {"retention": true}
		1 put p msg=a offset=0
		2 put p msg=b offset=1
		log b=1
		100 start-offset admin offset=1`},
	{"past the start, or before it", Lost, nil, `
		"promise": {"retention": true}
		1 put p msg=a offset=0
		2 put p msg=b offset=1
		3 put p msg=c offset=2
		log c=2
		- 100 start-offset admin offset=1
		+ 100 start-offset admin offset=2`},
	{"or compacted away", Lost, nil, `
		"promise": {"compaction": true}
		1 put p msg=a offset=0 key=k
		- 2 put p msg=b offset=1 key=other
		+ 2 put p msg=b offset=1 key=k
		log b=1`},
	{"without a read-back, or in a topic that is not owed", Lost, nil, `
		- "subscriptions": [{"name": "s"}]
		+ "subscriptions": [{"name": "s", "topics": ["x"]}]
		1 put p msg=a topic=x
		2 put p msg=b topic=y
		3 read c msg=a
		9 caught-up c`},
	{"or after the fault that excuses it", Lost, nil, `
		"promise": {"no_loss": {"unless": ["failover"]}}
		1 put p msg=a offset=0
		- 2 fault chaos cause=pause
		+ 2 fault chaos cause=failover
		3 put p msg=b offset=1
		log b=1`},
	{"before a seek back, or passed by a seek forward", Lost, nil, `
		1 put p msg=a offset=0
		2 put p msg=b offset=1
		3 put p msg=c offset=2
		4 read c msg=a offset=0
		+ 5 seek c offset=2
		6 read c msg=c offset=2
		7 seek c offset=2
		9 caught-up c`},
	{"without offsets, or delivered", Skipped, nil, `
		1 put p msg=a
		2 put p msg=b
		+ 3 read c msg=a
		4 read c msg=b
		9 caught-up c
		10 read fresh subscription=read-back msg=a
		10 read fresh subscription=read-back msg=b
		log`},
	{"or in the partition that its send named", InconsistentOffset, nil, `
		- 1 send p msg=a
		+ 1 send p msg=a partition=1
		2 complete p msg=a offset=0
		3 read fresh subscription=read-back msg=a partition=1 offset=0
		log`},
	{"or read in the end", Unseen, nil, `
		1 put p msg=a offset=0
		2 put p msg=b offset=1
		3 read c msg=a offset=0
		- 60 stalled c
		+ 59 read c msg=b offset=1
		+ 60 caught-up c
		log a=0 b=1`},
	{"or only delivered twice", Duplicate, nil, `
		1 put p msg=a offset=0
		2 read c msg=a offset=0
		3 read d msg=a offset=0
		9 caught-up c
		- log a=0 a=1
		+ log a=0`},
	{"without a read-back", Duplicate, nil, `
		1 put p msg=a offset=0
		2 read c msg=a offset=0
		- 3 read d msg=a offset=1
		+ 3 read d msg=a offset=0
		9 caught-up c`},
	{"without offsets, or at least once", Duplicate, nil, `
		- "delivery": "exactly-once"
		+ "delivery": "at-least-once"
		1 put p msg=a
		2 read c msg=a
		3 read c msg=a
		9 caught-up c`},
	{"or in another partition", InconsistentOffset, nil, `
		1 put p msg=a offset=0
		- 1 put q msg=b offset=0
		- 80 read fresh2 subscription=read-back msg=b offset=1
		+ 1 put q msg=b offset=0 partition=1
		+ 80 read fresh2 subscription=read-back msg=b offset=0 partition=1
		log a=0`},
	{"or the earlier send was in doubt", Reordered, nil, `
		1 send p msg=a
		2 put p msg=b offset=0
		- 3 complete p msg=a offset=1
		+ 3 complete p msg=a outcome=unknown
		log b=0 a=1`},
	{"by a service, or under different keys", Reordered, nil, `
		1 put p msg=a key=k
		- 2 put p msg=b key=k
		+ 2 put p msg=b key=other
		3 processed app msg=b
		4 processed app msg=a
		9 caught-up app`},
	{"or intact", Corrupt, nil, `
		1 put p msg=a offset=0
		- 2 read c outcome=damaged offset=0
		+ 2 read c msg=a offset=0
		9 caught-up c
		log a=0`},
	{"or sent without an answer", Phantom, nil, `
		1 put p msg=a offset=0
		+ 2 send p msg=b
		log a=0 b=1`},
	{"refused, or in doubt", AbortedRead, nil, `
		1 put p msg=a offset=0
		- 2 put p msg=b outcome=failed
		+ 2 put p msg=b outcome=unknown
		log a=0 b=1`},
	{"or the sends overlapped", NotLinearizable, nil, `
		1 put p msg=a offset=5
		- 2 put q msg=b offset=0
		+ 1 put q msg=b offset=0
		log b=0 a=5`},
	{"a send in doubt that was read, or was not yet", NotLinearizable, nil, `
		1 send p msg=a
		- 2 read c msg=a offset=1
		+ 4 read c msg=a offset=1
		3 put q msg=b offset=0
		5 read d msg=b offset=0
		9 caught-up c
		log b=0 a=1`},
	{"or the questions overlapped", EndRegression, nil, `
		1 put p msg=a offset=0
		3 end-offset admin began=1 offset=1
		- 5 end-offset admin began=4 offset=0
		+ 5 end-offset admin began=1 offset=0
		log a=0`},
	{"or a gap that holds nothing", Skipped, nil, `
		1 put p msg=a offset=0
		- 2 put p msg=b offset=4
		3 put p msg=c offset=9
		4 read c msg=a offset=0
		5 read c msg=c offset=9
		9 caught-up c
		- log a=0 b=4 c=9
		+ log a=0 c=9`},
	{"or sought past", Skipped, nil, `
		1 put p msg=a offset=0
		2 put p msg=b offset=1
		+ 3 seek c offset=1
		4 read c msg=b offset=1
		9 caught-up c
		log a=0 b=1`},
	{"or sought back", Rewound, nil, `
		1 put p msg=a offset=0
		2 read c msg=a offset=0
		+ 3 seek c offset=0
		4 read c msg=a offset=0
		9 caught-up c
		log a=0`},
}
