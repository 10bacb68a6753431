package loadgen

import (
	"sync"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// journal is a process of the history that several goroutines may record in.
type journal struct {
	mu      sync.Mutex
	process *history.Process
}

func (j *journal) record(e history.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.process != nil {
		j.process.Record(&e)
	}
}

// seal drops whatever comes later, so that the history can be handed back.
func (j *journal) seal() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.process = nil
}
