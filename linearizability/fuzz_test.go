package linearizability

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"
	"testing"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// reseal gives the blocks of a compact history good checksums, so that what is in them gets read.
func reseal(file []byte) []byte {
	const preambleBytes, frameBytes = 12, 12
	if !bytes.HasPrefix(file, []byte("BLHISTRY")) || len(file) < preambleBytes {
		return file
	}
	file = bytes.Clone(file)
	table := crc32.MakeTable(crc32.Castagnoli)
	for rest := file[preambleBytes:]; len(rest) >= frameBytes; {
		end := frameBytes + int(binary.LittleEndian.Uint32(rest))
		if end > len(rest) {
			break
		}
		binary.LittleEndian.PutUint32(rest[8:], crc32.Update(crc32.Checksum(rest[:8], table), table, rest[frameBytes:end]))
		rest = rest[end:]
	}
	return file
}

// A history in either form gets a verdict, or is refused as malformed.
func FuzzHistories(f *testing.F) {
	everyKind, err := os.ReadFile("history/testdata/every-kind.jsonl")
	if err != nil {
		f.Fatal(err)
	}
	for _, text := range [][]byte{everyKind, []byte(`{"brokerlab_history": 1}
{"type": "send", "time": 1, "process": "p", "msg": 1, "key": "k"}
{"type": "complete", "time": 2, "msg": 1, "offset": 0}
{"type": "read", "time": 3, "process": "c", "msg": 1, "offset": 0}
{"type": "caught-up", "time": 4}
{"type": "end"}`)} {
		var compact bytes.Buffer
		h, err := history.Parse(text)
		if err == nil {
			err = h.WriteCompact(&compact)
		}
		if err != nil {
			f.Fatal(err)
		}
		f.Add(text)
		f.Add(compact.Bytes())
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		h, err := history.Parse(reseal(file))
		if err == nil {
			var report *Report
			if report, err = Check(t.Context(), h, Options{}); err == nil {
				_ = report.String()
				err = h.WriteJSON(new(bytes.Buffer))
			}
		}
		if err != nil && !errors.Is(err, history.ErrMalformed) {
			t.Fatal(err)
		}
	})
}
