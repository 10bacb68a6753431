package journal

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

type kind string

const (
	// These two describe the tree at the start of a journal.
	liveEntry   kind = "live"
	syncedEntry kind = "synced"

	// These are written before the change that they describe.
	created kind = "create"
	removed kind = "remove"
	renamed kind = "rename"
	changed kind = "change"

	// These are written after a sync, and before its caller hears of it.
	dirSynced  kind = "syncdir"
	fileSynced kind = "sync"
)

// record is a line of JSON, followed by Length saved bytes.
type record struct {
	Kind   kind   `json:"kind"`
	Node   nodeID `json:"node,omitempty"`
	IsDir  bool   `json:"is_dir,omitempty"`
	Dir    nodeID `json:"dir,omitempty"`
	Name   string `json:"name,omitempty"`
	To     string `json:"to,omitempty"`
	Size   int64  `json:"size,omitempty"`
	Offset int64  `json:"offset,omitempty"`
	Length int64  `json:"length,omitempty"`
	Steps  int64  `json:"steps,omitempty"`
}

func (r record) encode(saved []byte) []byte {
	line, _ := json.Marshal(r) // Its fields cannot fail.
	return append(append(line, '\n'), saved...)
}

// replay builds the tree of a journal, leaving out a record that a kill cut short.
// No record follows a change of names until it is made, so only the last
// record can be of one that never was, and exists tells.
func replay(journal io.Reader, exists func(name string) bool) (*tree, error) {
	t, in := newTree(), bufio.NewReader(journal)
	var last record
	var position int64
	for {
		var r record
		line, err := in.ReadBytes('\n')
		if err == nil {
			err = json.Unmarshal(line, &r)
		}
		if err == nil {
			_, err = in.Discard(int(r.Length))
		}
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, fmt.Errorf("reading the journal at byte %d: %w", position, err)
		}
		t.apply(last, position-last.Length)
		last, position = r, position+int64(len(line))+r.Length
	}
	if last.happened(exists) {
		t.apply(last, position-last.Length)
	}
	return t, nil
}

func (r record) happened(exists func(name string) bool) bool {
	switch r.Kind {
	case created:
		return exists(r.Name)
	case removed, renamed:
		return !exists(r.Name)
	default:
		return true
	}
}
