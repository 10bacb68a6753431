package linearizability

var groupPairs = []pair{
	{"though another read it, or across a rebalance", Skipped, nil, `
		1 put p msg=a offset=0
		2 put p msg=b offset=1
		3 put p msg=c offset=2
		4 assigned c generation=1
		4 read c msg=a offset=0
		5 assigned d generation=2
		5 read d msg=b offset=1
		+ 6 assigned c generation=3
		6 read c msg=c offset=2
		9 caught-up c
		log a=0 b=1 c=2`},
	{"or after a crash", Rewound, nil, `
		1 put p msg=a offset=0
		2 assigned c generation=1
		2 read c msg=a offset=0
		+ 3 crashed c
		4 read c msg=a offset=0
		9 caught-up c`},
	{"or in two generations", TwoOwners, nil, `
		1 put p msg=a offset=0
		2 assigned c generation=1
		- 3 assigned d generation=1
		+ 3 assigned d generation=2
		4 read d msg=a offset=0
		9 caught-up d`},
	{"a consumer, or one that kept its partition", ZombieCommit, nil, `
		1 put p msg=a offset=0
		2 assigned c generation=1
		3 read c msg=a offset=0
		- 4 assigned d generation=2
		+ 4 assigned c generation=2
		6 offset-commit c began=5 offset=1 generation=1
		9 caught-up c`},
	{"or the later commit was in doubt", OffsetRegression, nil, `
		1 put p msg=a
		1 read c msg=a
		3 offset-commit c began=2 offset=1 tag=x
		- 5 offset-commit c began=4 offset=2 tag=y
		+ 5 offset-commit c began=4 offset=2 tag=y outcome=unknown
		7 offset-fetch c began=6 offset=1 tag=x
		9 caught-up c`},
	{"without tags, or the group rewound", OffsetRegression, nil, `
		1 put p msg=a
		1 read c msg=a
		2 offset-commit c began=2 offset=1
		3 offset-commit c began=3 offset=1
		4 offset-commit c began=4 offset=2
		+ 5 offset-commit c began=5 offset=1
		7 offset-fetch c began=6 offset=1
		9 caught-up c`},
	{"an offset, or one older than the history", Phantom, nil, `
		1 put p msg=a
		1 read c msg=a
		+ 2 offset-fetch c began=1 offset=7
		6 offset-commit c began=3 offset=8
		5 offset-fetch c began=4 offset=7
		9 caught-up c`},
	{"or after the crash that excuses it", LostProcessing, nil, `
		"promise": {"no_lost_processing": {"unless": ["consumer crash"]}}
		"subscriptions": [{"name": "s", "processes": true}]
		1 put p msg=a offset=0
		2 read c msg=a offset=0
		+ 3 crashed c
		9 caught-up c`},
	{"reads that stand for it, or at least once", RepeatedProcessing, nil, `
		- "delivery": "at-most-once"
		+ "delivery": "at-least-once"
		1 put p msg=a offset=0
		2 read c msg=a offset=0
		3 read d msg=a offset=0
		9 caught-up c`},
	{"by a service, or perhaps processed", LostProcessing, nil, `
		1 put p msg=a
		2 put p msg=b
		3 processed app msg=a
		+ 4 processed app msg=b outcome=unknown
		9 caught-up app`},
	{"sent in doubt, or so late that the consumer was stopping", LostProcessing, nil, `
		1 put p msg=a outcome=unknown
		- 2 put p msg=b offset=1
		- 3 read c msg=a offset=0
		- 3 read c msg=b offset=1
		+ 2 put p msg=b offset=0
		+ 3 read c msg=b offset=0
		+ 3 read c msg=a offset=1
		4 processed c msg=b
		9 caught-up c`},
	{"by a service, refused or in doubt", AbortedRead, nil, `
		1 put p msg=a
		- 2 put p msg=b outcome=failed
		+ 2 put p msg=b outcome=unknown
		3 processed app msg=a
		3 processed app msg=b
		9 caught-up app`},
	{"by a service, aborted or committed", AbortedRead, nil, `
		1 put p msg=a
		2 put p msg=b txn=t
		- 3 txn-abort p txn=t
		+ 3 txn-commit p txn=t
		4 processed app msg=a
		4 processed app msg=b
		9 caught-up app`},
	{"or broken by a repeat that was allowed", BrokenInvariant, nil, `
		"delivery": "at-least-once"
		1 put p msg=a
		2 processed app msg=a
		+ 3 processed app msg=a
		9 caught-up app
		9 invariant bank text=conserved outcome=failed`},
}

var queuePairs = []pair{
	{"after its ack, or one that nobody confirmed", Duplicate, nil, `
		1 put p msg=a
		2 read c msg=a
		- 3 ack c msg=a
		+ 3 ack c msg=a outcome=unknown
		4 read d msg=a
		9 caught-up c`},
	{"after its dead letter, or already on its way", Duplicate, nil, `
		1 put p msg=a
		2 read c msg=a
		2 nack c msg=a
		3 dead-letter c msg=a
		- 5 read d msg=a began=4
		+ 5 read d msg=a began=2.5
		9 caught-up c`},
	{"handed back for good, or delivered again", Lost, nil, `
		1 put p msg=a
		2 read c msg=a
		3 nack c msg=a
		+ 4 read c msg=a
		+ 5 ack c msg=a
		9 caught-up c`},
	{"or redelivered", Reordered, nil, `
		1 put p msg=a
		2 put p msg=b
		3 read c msg=b
		- 4 read c msg=a
		+ 4 read c msg=a redeliveries=1
		5 ack c msg=a
		5 ack c msg=b
		9 caught-up c`},
	{"delivered before it was sent, or acknowledged", NotLinearizable, nil, `
		- 1 read c msg=a
		2 put p msg=a
		+ 2.1 read c msg=a
		3 ack c msg=a
		9 caught-up c`},
	{"acknowledged without effect, or dead-lettered", LostProcessing, nil, `
		"subscriptions": [{"name": "s", "sharing": "queue", "processes": true}]
		1 put p msg=a
		2 read c msg=a
		- 3 ack c msg=a
		+ 3 dead-letter c msg=a
		9 caught-up c`},
}
