package scenario

import (
	"fmt"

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
}

func (u diskUse) room() int64 { return u.free - reserveBytes - u.history }

// wantsTrim starts at half, since the load goes on while the log is read back.
func (u diskUse) wantsTrim() bool { return u.limit > 0 && u.data > min(u.limit, u.data+u.room())/2 }

// mustStop says why the load cannot go on, or nothing if it can.
func (u diskUse) mustStop() string {
	switch {
	case u.coming >= u.room():
		return fmt.Sprintf("the disk was nearly full, with %s free", units.FormatBytes(u.free))
	case u.limit > 0 && u.data+u.coming >= u.limit:
		return fmt.Sprintf("the broker's data was about to pass its limit of %s, and could not be verified and trimmed in time; raise target.data_limit",
			units.FormatBytes(u.limit))
	default:
		return ""
	}
}
