package quorum

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// journal is a file with one line for each commit: a checksum, a space, and the
// records as JSON. Lines can be told apart even after damage, which is how
// recovery knows a torn tail from a hole in the middle.
type journal struct {
	file vfs.File
	size int64
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func frameLine(payload []byte) []byte {
	return fmt.Appendf(nil, "%08x %s\n", crc32.Checksum(payload, castagnoli), payload)
}

func encodeLine(records []controller.Record) ([]byte, error) {
	payload, err := json.Marshal(records)
	return frameLine(payload), err
}

// openJournal replays the journal into state and rewrites it as a snapshot.
// That drops a torn tail, bounds its growth, and makes durable whatever a
// killed process had written but not synced.
func openJournal(disk vfs.FS, name string, state *controller.State) (*journal, error) {
	data, err := vfs.ReadFile(disk, name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if err := replay(data, state); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	snapshot, err := encodeLine(state.Snapshot())
	if err != nil {
		return nil, err
	}
	if err := vfs.Replace(disk, name, snapshot); err != nil {
		return nil, err
	}
	file, err := disk.Open(name)
	if err != nil {
		return nil, err
	}
	return &journal{file, int64(len(snapshot))}, nil
}

func replay(data []byte, state *controller.State) error {
	number, firstBad := 0, 0
	for line := range bytes.Lines(data) {
		number++
		_, payload, _ := bytes.Cut(bytes.TrimSuffix(line, []byte("\n")), []byte(" "))
		intact := bytes.Equal(line, frameLine(payload))
		if !intact && firstBad == 0 {
			firstBad = number
		}
		// Neither the snapshot in line 1 nor a line before a good one can be torn.
		if firstBad == 1 || intact && firstBad > 0 {
			return fmt.Errorf("line %d is damaged", firstBad)
		}
		if !intact {
			continue
		}
		var records []controller.Record
		if err := json.Unmarshal(payload, &records); err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
		for _, record := range records {
			state.Apply(record)
		}
	}
	return nil
}

func (j *journal) append(records []controller.Record) error {
	line, err := encodeLine(records)
	if err != nil {
		return err
	}
	if _, err := j.file.WriteAt(line, j.size); err != nil {
		return err
	}
	j.size += int64(len(line))
	return j.file.Sync()
}
