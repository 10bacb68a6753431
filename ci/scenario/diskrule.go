package scenario

import (
	"fmt"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/ci/scenario/internal/spec"
	"github.com/brokerlab/brokerlab/internal/figure"
	"github.com/brokerlab/brokerlab/internal/units"
)

// reserveBytes is left free for the report and for everyone else.
const reserveBytes = 128 << 20

// diskUse is a reading of the disk that holds the run folder.
type diskUse struct {
	free int64
	// history must fit once more, as the checker's scratch file.
	history int64
	// data is what the launched nodes keep, and limit its cap. Both are zero if none were launched.
	data, limit int64
	// coming is what may still be written if the load stopped at the next reading.
	coming int64
	// expected is what the rest of the load will write, at its pace so far.
	expected int64
	// inMemory means that data and limit are of memory, and untrimmable that a run can delete nothing.
	inMemory, untrimmable bool
}

func (u diskUse) room() int64 { return u.free - reserveBytes - u.history }

// wantsTrim starts at half, since the load goes on while the log is read back,
// and at a tenth for a load that is bound to outgrow its room.
func (u diskUse) wantsTrim() bool {
	return u.limit > 0 && (u.data > u.most()/2 || (u.data > u.most()/10 && u.data+u.expected > u.most()))
}

// wantsHold is for a flat-out load, which can outrun any reader that shares its machine.
func (u diskUse) wantsHold() bool { return u.limit > 0 && u.data > u.most()/4*3 }

func (u diskUse) most() int64 { return min(u.limit, u.data+u.room()) }

// mustStop says why the load cannot go on, or nothing if it can.
func (u diskUse) mustStop() string {
	switch {
	case u.coming >= u.room():
		return fmt.Sprintf("the disk was nearly full, with %s free", units.FormatBytes(u.free))
	case u.limit == 0 || u.data+u.coming < u.limit:
		return ""
	case u.inMemory:
		return fmt.Sprintf("the broker was about to hold more than %s in memory, the lesser of target.data_limit and a quarter of the machine's; lower the rate",
			units.FormatBytes(u.limit))
	case u.untrimmable:
		return fmt.Sprintf("the broker's data was about to pass its limit of %s, and cannot be trimmed; raise target.data_limit, or shorten the run",
			units.FormatBytes(u.limit))
	default:
		return fmt.Sprintf("the broker's data was about to pass its limit of %s, and could not be verified and trimmed in time; raise target.data_limit",
			units.FormatBytes(u.limit))
	}
}

// judgeHold says what it means for the figures that the load was held back. That
// is a doubt if it took most of the time, or if throughput is to be judged.
func judgeHold(held time.Duration, s spec.Scenario) (sentence string, isDoubt bool) {
	if held == 0 {
		return "", false
	}
	freed := "verified and trimmed"
	if !s.Workload.Replays() {
		freed = "consumed"
	}
	judged := slices.ContainsFunc(s.Expect, func(e spec.Expectation) bool { return e.Name == figure.Throughput })
	return fmt.Sprintf("The producers were held back for %.1f s of %.0f s, until the broker's data was %s, "+
		"so the broker can do more than the throughput shown. Raise target.data_limit or shorten the run.",
		held.Seconds(), s.Workload.Duration.Seconds(), freed), judged || held > s.Workload.Duration/2
}
