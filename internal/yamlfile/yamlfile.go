// Package yamlfile is the one place that reads a user's YAML. It owns encodings,
// the limits on size, nesting and aliases, duplicate keys, line numbers, and
// suggestions for misspelt words.
//
// Every scalar stays text, so quoting a number changes nothing and "no" is never
// taken for a boolean: the caller knows what each key holds. Every error is one
// line that starts with the file's name.
package yamlfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/brokerlab/brokerlab/internal/units"
)

// File is one parsed file.
type File struct {
	// Root is never nil. It is Null for a file that holds only comments.
	Root     *Node
	Warnings []string
}

// Read parses the file at path. The error for a missing file wraps fs.ErrNotExist.
func Read(path string) (File, error) {
	data, err := readBounded(path)
	if err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		return File{}, fmt.Errorf("%s: %w", path, err)
	}
	return Parse(path, data)
}

// readBounded reads one byte past the limit, so that Parse can tell.
func readBounded(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return io.ReadAll(io.LimitReader(f, maxFileBytes+1))
}

// Parse parses the contents of a file, which positions and errors call name.
func Parse(name string, data []byte) (File, error) {
	if len(data) > maxFileBytes {
		return File{}, fmt.Errorf("%s: is larger than the limit of %s for a YAML file", name, units.FormatBytes(maxFileBytes))
	}
	text, warnings, err := decode(name, data)
	if err != nil {
		return File{}, err
	}
	root, err := parseText(name, text)
	if err != nil {
		return File{}, err
	}
	return File{Root: root, Warnings: warnings}, nil
}
