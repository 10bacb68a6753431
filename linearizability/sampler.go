package linearizability

import (
	"time"

	"github.com/brokerlab/brokerlab/linearizability/internal/model"
)

// maxStride keeps porcupine on at least a tenth of a long history.
const maxStride = 10

// sampler chooses which of a model's windows porcupine takes, and keeps the account.
type sampler struct {
	Coverage
	budget  int64
	timeout time.Duration
	// Porcupine takes a window whenever it has seen less than 1/stride of those offered.
	stride int64
	// Porcupine stops at a window that it alone refutes, or that it cannot decide.
	refuted, timedOut bool
}

func newSampler(name string, budget int64, options Options) sampler {
	return sampler{Coverage: Coverage{Model: name}, budget: max(budget, 1), timeout: options.porcupineTimeout}
}

func (s *sampler) plan(size int64, whole bool) {
	if s.stride = min(max((size+s.budget-1)/s.budget, 1), maxStride); whole {
		s.stride = 1
	}
}

// offer counts a window's operations, and may have porcupine check it. Suspect
// says that the linear check refuted it. It returns a window that only
// porcupine refuted, which would be a flaw in one of the two.
func (s *sampler) offer(operations int, suspect bool, build func() *model.Window) (disputed *model.Window) {
	s.Total += int64(operations)
	if operations == 0 || s.refuted || s.timedOut || s.Checked*s.stride >= s.Total {
		return nil
	}
	window := build()
	switch window.Check(s.timeout) {
	case model.TimedOut:
		// Giving up on a window that is already refuted leaves no doubt.
		s.timedOut = !suspect
		s.refuted = suspect
		return nil
	case model.Illegal:
		// An anomaly that is allowed must not cost the coverage of the rest.
		if !suspect {
			s.refuted, disputed = true, window
		}
	case model.Legal:
	}
	s.Checked += int64(operations)
	return disputed
}
