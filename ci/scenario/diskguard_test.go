package scenario

import (
	"io"
	"path/filepath"
	"testing"

	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/loadgen"
)

func TestTheDiskIsGuardedWheneverMessagesMayBeSent(t *testing.T) {
	h, err := history.NewWriter(io.Discard, history.Header{})
	if err != nil {
		t.Fatal(err)
	}
	for phase, sending := range map[loadgen.Phase]bool{
		loadgen.WarmingUp: true, loadgen.Measuring: true, loadgen.Draining: true, loadgen.ReadingBack: false,
	} {
		guard := newDiskGuard(&run{Scenario: &Scenario{}, dir: filepath.Join(t.TempDir(), "gone")}, nil, h)
		if why := guard.check(loadgen.Progress{Phase: phase}); (why != "") != sending {
			t.Errorf("%s: a disk that cannot be read gave %q", phase, why)
		}
	}
}
