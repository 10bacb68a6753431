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
		return File{}, err
	}
	return Parse(path, data)
}

// readBounded reads one byte past the limit, so that decode can tell.
func readBounded(path string) (data []byte, err error) {
	f, err := os.Open(path)
	if err == nil {
		defer func() { _ = f.Close() }()
		data, err = io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("%s: %w", path, pathErr.Err)
	}
	return data, err
}

// Parse parses the contents of a file, which positions and errors call name.
func Parse(name string, data []byte) (File, error) {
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
