package partition

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// saveWatermarksEvery bounds how much a restarted leader hides until enough followers are back.
const saveWatermarksEvery = 5 * time.Second

// watermarks is what a node remembers of its logs from outside them. Without it
// the node only shows less at first, and is trusted less.
type watermarks struct {
	// CleanEpoch is the life at whose end every log was synced, or 0.
	CleanEpoch int64                `json:"clean_epoch"`
	Logs       map[string]watermark `json:"logs"`
}

type watermark struct {
	High int64 `json:"high"`
	End  int64 `json:"end"`
}

// CleanEpoch returns the life at whose end the logs were just as they are now, or 0.
func (s *Set) CleanEpoch() int64 { return s.cleanEpoch }

func (s *Set) restoreWatermarks() error {
	var saved watermarks
	data, err := vfs.ReadFile(s.options.Files.FS(), s.options.WatermarksName)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if json.Unmarshal(data, &saved) != nil {
		saved = watermarks{}
	}
	s.cleanEpoch = saved.CleanEpoch
	for _, p := range s.All() {
		mark, end := saved.Logs[p.dir()], p.log.EndOffset()
		p.raiseHighWatermark(max(p.log.StartOffset(), min(mark.High, end)))
		if end != mark.End && s.cleanEpoch != 0 {
			s.options.Logger.Warn("a log changed while the broker was stopped, so this counts as a crash", "log", p.dir(), "from", mark.End, "to", end)
			s.cleanEpoch = 0
		}
	}
	return nil
}

func (s *Set) encodeWatermarks(cleanEpoch int64) ([]byte, error) {
	marks := watermarks{CleanEpoch: cleanEpoch, Logs: map[string]watermark{}}
	for _, p := range s.All() {
		if end := p.log.EndOffset(); end > 0 {
			marks.Logs[p.dir()] = watermark{High: p.highWatermark.Load(), End: end}
		}
	}
	return json.Marshal(marks)
}

// saveWatermarks need not be undone at the next start: once that has
// registered, the clean epoch is no longer the broker's last.
func (s *Set) saveWatermarks(cleanEpoch int64) error {
	data, err := s.encodeWatermarks(cleanEpoch)
	if err != nil {
		return err
	}
	return vfs.Replace(s.options.Files.FS(), s.options.WatermarksName, data)
}

func (s *Set) saveWatermarksPeriodically() {
	var last []byte
	s.every(saveWatermarksEvery, func() {
		// A lone broker's watermark is always its log's end.
		if lives := s.liveLives.Load(); lives == nil || len(*lives) < 2 {
			return
		}
		data, err := s.encodeWatermarks(0)
		if err != nil || bytes.Equal(data, last) {
			return
		}
		// There is no sync, which would hold up the logs' own writes.
		disk, name := s.options.Files.FS(), s.options.WatermarksName
		if err = vfs.WriteFile(disk, name+vfs.TempSuffix, data); err == nil {
			err = disk.Rename(name+vfs.TempSuffix, name)
		}
		if last = data; err != nil {
			s.options.Logger.Warn("cannot save the high watermarks", "cause", err)
		}
	})
}
