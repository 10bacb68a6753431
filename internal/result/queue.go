package result

// Queue is what the workers of a queue did. Counts are over the whole run and
// every subscription.
type Queue struct {
	// Completed counts the messages that a worker finished with, each once.
	Completed int64 `json:"completed"`
	// HandedBack counts the attempts that failed.
	HandedBack int64 `json:"handed_back"`
	// Redelivered counts deliveries of a message that its subscription had had before.
	Redelivered int64 `json:"redelivered"`
	// Crashes counts the workers that were dropped with work in hand.
	Crashes int64 `json:"crashes"`
	// AfterCrash and AfterFailure are the times to redelivery: from a worker's
	// crash or its handing a message back, until a worker has it again.
	AfterCrash   Spread `json:"redelivery_after_crash_us"`
	AfterFailure Spread `json:"redelivery_after_failure_us"`
	// Tasks is nil unless processing takes time, and DeadLetters without a limit on deliveries.
	Tasks       *Tasks       `json:"tasks,omitempty"`
	DeadLetters *DeadLetters `json:"dead_letters,omitempty"`
}

// Tasks covers the measured phase. A task waits from its scheduled send until a worker first starts on it.
type Tasks struct {
	Slow int64  `json:"slow"`
	Wait Spread `json:"wait_us"`
	// WaitBehindSlow is the part of a task's wait that its worker spent on slow tasks, for those that had such a part.
	WaitBehindSlow Spread `json:"wait_behind_slow_us"`
	// WaitByPriority starts with priority 0, and is empty without priorities.
	WaitByPriority []Spread `json:"wait_by_priority_us,omitempty"`
	// Completion runs from the scheduled send until an attempt first succeeds.
	Completion Spread `json:"completion_us"`
	// Utilisation is the share of their time that the workers spent on tasks.
	Utilisation float64  `json:"utilisation"`
	Workers     []Worker `json:"workers"`
}

// Worker is one consumer of a queue, through all its crashes.
type Worker struct {
	Consumer     int     `json:"consumer"`
	Subscription int     `json:"subscription"`
	Attempts     int64   `json:"attempts"`
	Utilisation  float64 `json:"utilisation"`
}

// DeadLetters is what was read from them, each message once for each subscription.
type DeadLetters struct {
	MaxDeliveries int `json:"max_deliveries"`
	// PoisonDelivered counts the messages that workers got and that can never
	// succeed. Poison counts those of them that were found, and Others the rest.
	PoisonDelivered int64 `json:"poison_delivered"`
	Poison          int64 `json:"poison"`
	Others          int64 `json:"others"`
	// First lists the earliest few.
	First []DeadLetter `json:"first,omitempty"`
}

// DeadLetter is one message that a subscription gave up on.
type DeadLetter struct {
	Message      string `json:"message"`
	Subscription int    `json:"subscription"`
	Poison       bool   `json:"poison"`
	// Failures counts the times that workers handed it back.
	Failures int `json:"failures"`
	// AtS is when it was read.
	AtS float64 `json:"at_s"`
}
