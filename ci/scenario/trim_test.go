package scenario

import (
	"testing"

	"github.com/brokerlab/brokerlab/internal/result"
)

// The limit is below what a user may set, so that a trickle outgrows it and the
// test does not depend on the speed of the machine.
func TestALaunchedBrokerIsTrimmedBehindWhatIsVerified(t *testing.T) {
	t.Parallel()
	const limitBytes, messageBytes = 16 << 20, 8 << 10
	for name, settings := range map[string][]string{
		"plain": {"workload.rate=240"},
		// Each message is written again as output.
		"transactions": {"workload.rate=120", "workload.delivery=exactly-once", "workload.aborts=10%"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := quick(t, append(settings, "workload.size=8KiB", "workload.duration=12s", "workload.partitions=1",
				"workload.batch_size=128KiB", "workload.buffer_size=512KiB")...)
			s.spec.Target.DataLimitBytes = limitBytes
			r := mustRun(t, s, result.Pass)
			m := r.Messages
			owed := int64(s.spec.Workload.Rate)*12 - m.Unsent
			if r.Transactions != nil {
				owed *= 2
			}
			if m.ReadBack != owed || m.ReadBack*messageBytes <= limitBytes || !hasSentence(r.Warnings, "read back and deleted") {
				t.Errorf("got %+v with warnings %q", m, r.Warnings)
			}
		})
	}
}
