package linearizability

var transactionPairs = []pair{
	{"or by a reader of uncommitted messages", AbortedRead, nil, `
		+ "subscriptions": [{"name": "s", "uncommitted": true}]
		1 put p msg=a offset=0
		2 put p msg=b offset=1 txn=t
		3 txn-abort p txn=t
		4 txn-end p txn=t
		5 read c msg=a offset=0
		5 read c msg=b offset=1
		9 caught-up c
		log a=0`},
	{"or its commit was in doubt", AbortedRead, nil, `
		1 put p msg=a offset=0
		2 put p msg=b offset=1 txn=t
		3 txn-commit p txn=t
		- 4 txn-end p txn=t outcome=failed
		+ 4 txn-end p txn=t outcome=unknown
		5 txn-abort p txn=t
		6 txn-end p txn=t
		log a=0 b=1`},
	{"an offset of an aborted transaction", AbortedRead, nil, `
		1 put p msg=a offset=0
		2 read c msg=a offset=0
		3 offset-commit c began=2 offset=1 tag=x txn=t
		- 4 txn-abort c txn=t
		+ 4 txn-commit c txn=t
		6 offset-fetch c began=5 offset=1 tag=x
		9 caught-up c`},
	{"or only before the commit's answer", PrecommittedRead, nil, `
		1 put p msg=a offset=0 txn=t
		- 2 read c msg=a offset=0
		3 txn-commit p txn=t
		+ 4 read c msg=a offset=0
		5 txn-end p txn=t
		9 caught-up c
		log a=0`},
	{"or their writes only interleave", CircularRead, []Anomaly{PrecommittedRead}, `
		1 put p msg=a offset=0 txn=t
		2 put q msg=b offset=1 txn=u
		3 put p msg=c offset=2 txn=t
		- 4 read p msg=b offset=1 txn=t
		5 txn-commit p txn=t
		6 read q msg=a offset=0 txn=u
		7 txn-commit q txn=u
		8 read r msg=b offset=1
		8 read r msg=c offset=2
		9 caught-up r
		log a=0 b=1 c=2`},
	{"or a commit in doubt left nothing", TornTransaction, []Anomaly{Lost}, `
		1 put p msg=z offset=0
		2 put p msg=a offset=1 txn=t
		3 put p msg=b offset=2 txn=t
		4 txn-commit p txn=t
		- log z=0 a=1
		+ log z=0`},
	{"or after the fault that excuses it", TornTransaction, []Anomaly{Lost}, `
		"promise": {"atomicity": {"unless": ["power-cut"]}}
		2 put p msg=a offset=1 txn=t
		3 put p msg=b offset=2 txn=t
		4 txn-commit p txn=t
		+ 5 fault chaos cause=power-cut
		log a=1`},
	{"its offset without its message", TornTransaction, []Anomaly{Lost}, `
		1 put p msg=in offset=0
		2 read c msg=in offset=0
		3 put c msg=out offset=1 txn=t
		4 offset-commit c began=4 offset=1 tag=x txn=t
		5 txn-commit c txn=t
		- 8 offset-fetch c began=7 offset=1 tag=x
		+ 8 offset-fetch c began=7
		9 caught-up c
		log in=0`},
	{"its message without its offset", TornTransaction, []Anomaly{OffsetRegression}, `
		3 put c msg=out offset=0 txn=t
		4 offset-commit c began=4 offset=1 tag=x txn=t
		5 txn-commit c txn=t
		6 read c msg=out offset=0
		- 8 offset-fetch c began=7
		+ 8 offset-fetch c began=7 offset=1 tag=x
		9 caught-up c`},
	{"or it ended in time", HangingTransaction, []Anomaly{Unseen}, `
		1 put p msg=a offset=0 txn=t
		2 put q msg=b offset=1
		10 end-offset admin began=10 offset=2
		11 stable-offset admin offset=0
		- log
		+ 70 stable-offset admin offset=3
		+ log b=1`},
	{"a producer, or fenced only while it committed", ZombieCommit, nil, `
		1 txn-init p producer=x epoch=1
		2 put p msg=a offset=0 txn=t
		- 3 txn-init q producer=x epoch=2
		4 txn-commit p txn=t producer=x epoch=1
		+ 5 txn-init q producer=x epoch=2
		6 txn-end p txn=t
		log a=0`},
	{"or the first attempt aborted", RepeatedProcessing, nil, `
		1 put p msg=a offset=0
		2 read c msg=a offset=0
		3 processed c msg=a txn=t
		- 4 txn-commit c txn=t
		+ 4 txn-abort c txn=t
		5 txn-end c txn=t
		6 processed c msg=a
		9 caught-up c`},
	{"two outputs, or one that never landed", RepeatedProcessing, nil, `
		"subscriptions": [{"name": "stage", "topics": ["in"]}]
		1 put p msg=a offset=0 topic=in
		2 read c msg=a offset=0
		3 put c msg=x topic=out outcome=unknown
		3 derived c msg=a output=x
		4 put c msg=y topic=out offset=1
		4 derived c msg=a output=y
		9 caught-up c
		- log a=0 x=0 y=1
		+ log a=0 y=1`},
	{"its output never landed, or did", LostProcessing, nil, `
		"subscriptions": [{"name": "stage", "topics": ["in"]}]
		1 put p msg=a offset=0 topic=in
		2 read c msg=a offset=0
		3 put c msg=x topic=out outcome=unknown
		3 derived c msg=a output=x
		9 caught-up c
		- log a=0
		+ log a=0 x=0`},
}
