package history

import (
	"bytes"
	"fmt"
	"io"
	"os"
)

// Open opens a history file in either form. The JSON Lines form is converted in
// memory. The caller closes the Reader.
func Open(path string) (*Reader, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	r, err := openFile(file)
	if err != nil {
		_ = file.Close() // It was only read.
		return nil, err
	}
	r.file = file
	return r, nil
}

func openFile(file *os.File) (*Reader, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Mode().IsRegular() {
		return either(file, info.Size())
	}
	// A history is read several times, and a pipe can be read only once.
	data, err := io.ReadAll(file)
	if err != nil {
		return nil, fmt.Errorf("reading the history: %w", err)
	}
	return Parse(data)
}

// Parse reads a history in either form from memory.
func Parse(data []byte) (*Reader, error) { return either(bytes.NewReader(data), int64(len(data))) }

func either(in io.ReaderAt, size int64) (*Reader, error) {
	start := make([]byte, len(magic))
	// An error will come again, to a reader that reports it.
	if n, _ := in.ReadAt(start, 0); n > 0 && string(start[:n]) == magic[:n] {
		return NewReader(in, size)
	}
	return fromJSON(in, size)
}

// Close releases the file of a Reader that Open returned. Others need no closing.
func (r *Reader) Close() error {
	if r.file == nil {
		return nil
	}
	return r.file.Close()
}

// WriteCompact writes the history, as it was opened, in the compact form.
func (r *Reader) WriteCompact(out io.Writer) error {
	_, err := io.Copy(out, io.NewSectionReader(r.in, 0, r.size))
	return err
}
