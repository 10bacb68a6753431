package result

// Status is how a conformance case ended on one target.
type Status string

// The statuses.
const (
	CasePass Status = "pass"
	CaseFail Status = "fail"
	// CaseUnsupported means that the target could not be asked: it does not
	// advertise a request, or lacks the nodes or the setting that the case needs.
	CaseUnsupported Status = "unsupported"
)

// Case is one conformance case on one target.
type Case struct {
	// Name is "area/sentence".
	Name   string `json:"name"`
	Target string `json:"target"`
	Status Status `json:"status"`
	Area   string `json:"area"`
	// Why says why a client cares.
	Why string `json:"why"`
	// Detail says why a case is unsupported, or what became of the broker in a failure.
	Detail    string   `json:"detail,omitempty"`
	Failure   *Failure `json:"failure,omitempty"`
	DurationS float64  `json:"duration_s"`
	// Known means that the target's known-failures file lists the case.
	Known bool `json:"known,omitempty"`
}

// Failure is where a broker first differed from Apache Kafka.
type Failure struct {
	// About is what was looked at, such as "the error code".
	About string `json:"about"`
	// Kafka is what Kafka answers there, and Got is what this broker did.
	Kafka string `json:"kafka"`
	Got   string `json:"got"`
	// Request is the last one sent, and Response its whole reply, if one came.
	Request  string `json:"request,omitempty"`
	Response string `json:"response,omitempty"`
}
