package result

// SemanticsSuite is the conformance suite whose cases have a Support.
const SemanticsSuite = "semantics"

// Support is what an experiment of the semantics suite found.
type Support string

// The findings.
const (
	Native Support = "native"
	// ByClient means that it works, but only because the driver makes up for the system.
	ByClient      Support = "done by the client"
	NotOffered    Support = "not offered"
	BrokenPromise Support = "broken promise"
	// NotTried means that the experiment needs more than this target or machine allows.
	NotTried Support = "not tried"
)

// Status is the finding as the end of a case.
func (s Support) Status() Status {
	switch s {
	case Native, ByClient:
		return CasePass
	case BrokenPromise:
		return CaseFail
	default:
		return CaseUnsupported
	}
}
