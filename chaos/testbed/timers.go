package testbed

// shortTimers replace, alike on every system that has them, the defaults that
// would make a test wait for minutes. None changes what a broker promises.
var shortTimers = map[string]string{
	// A dead node is noticed in 3 s and not 9, and a slow follower in 5 s and not 30.
	"broker.session.timeout.ms":    "3000",
	"broker.heartbeat.interval.ms": "500",
	"replica.lag.time.max.ms":      "5000",

	"log.retention.check.interval.ms": "500",
	"log.initial.task.delay.ms":       "500",
	"log.segment.delete.delay.ms":     "500",
	"log.cleaner.backoff.ms":          "500",

	"group.initial.rebalance.delay.ms": "0",
	"group.min.session.timeout.ms":     "1000",

	"transaction.abort.timed.out.transaction.cleanup.interval.ms": "500",
}
