package history

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"sync"
)

const blockBytes = 16 << 10

// Writer writes a history file. Its processes record side by side.
type Writer struct {
	mu        sync.Mutex
	out       io.Writer
	err       error
	processes []*Process
	names     Names
}

// NewWriter starts a history in out.
func NewWriter(out io.Writer, header Header) (*Writer, error) {
	text, err := json.Marshal(header)
	if err != nil {
		return nil, fmt.Errorf("encoding the history's header: %w", err)
	}
	if len(text) > maxPayloadBytes {
		return nil, fmt.Errorf("the history's header takes %d bytes; the limit is %d", len(text), maxPayloadBytes)
	}
	w := &Writer{out: out}
	w.write(binary.LittleEndian.AppendUint32([]byte(magic), formatVersion))
	w.writeBlock(append(make([]byte, frameBytes), text...), headerProcess)
	if w.err != nil {
		return nil, w.err
	}
	return w, nil
}

// NewProcess adds a sequence of events. Processes are numbered from 0 in the
// order they are added. Events keep their order within one, and not between two.
func (w *Writer) NewProcess() *Process { return w.NewNamedProcess("") }

// NewNamedProcess is NewProcess with a name for findings to use.
func (w *Writer) NewNamedProcess(name string) *Process {
	w.mu.Lock()
	defer w.mu.Unlock()
	p := &Process{
		writer: w,
		id:     uint32(len(w.processes)),
		block:  make([]byte, frameBytes, blockBytes+maxEventBytes),
	}
	w.processes = append(w.processes, p)
	if name != "" {
		w.names.set(processNames, uint64(p.id), name)
	}
	return p
}

// Note keeps a text, and returns the Tag by which a Fault or an Invariant refers to it.
func (w *Writer) Note(text string) uint64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	tag := uint64(len(w.names.spaces[noteNames]) + 1)
	w.names.set(noteNames, tag, text)
	return tag
}

// Err returns the first error met in writing. After one, events are dropped
// and the file never gets its end block, so it cannot pass for complete.
func (w *Writer) Err() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.err
}

// Close completes the file. No process may record during it or after it.
func (w *Writer) Close() error {
	for _, p := range w.processes {
		p.flush()
	}
	for block := range w.names.blocks() {
		w.writeBlock(block, namesProcess)
	}
	w.writeBlock(make([]byte, frameBytes), endProcess)
	return w.Err()
}

func (w *Writer) writeBlock(block []byte, process uint32) {
	sealBlock(block, process)
	w.write(block)
}

func (w *Writer) write(b []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil {
		return
	}
	if _, err := w.out.Write(b); err != nil {
		w.err = fmt.Errorf("writing the history: %w", err)
	}
}

// Process records one sequence of events, for one goroutine at a time.
type Process struct {
	writer *Writer
	id     uint32
	block  []byte
	past   predictor
}

// Record adds an event. It allocates nothing.
func (p *Process) Record(e *Event) {
	p.block = p.past.encode(p.block, e)
	if len(p.block) >= blockBytes {
		p.flush()
	}
}

func (p *Process) flush() {
	if len(p.block) == frameBytes {
		return
	}
	p.writer.writeBlock(p.block, p.id)
	p.block, p.past = p.block[:frameBytes], predictor{}
}
