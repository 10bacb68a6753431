package result

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// fileName is the result's name inside a run folder.
const fileName = "result.json"

// Save writes r as result.json in dir, which it creates if need be, and stamps
// it with FormatVersion. A reader sees the old file or the new one, never a part.
func Save(dir string, r *Run) error { return save(dir, asWritten(*r)) }

// SaveConformance is Save for a conformance run.
func SaveConformance(dir string, c Conformance) error {
	c.Version, c.Cases = FormatVersion, orEmpty(c.Cases)
	return save(dir, c)
}

func save[T Run | Conformance | Study](dir string, content T) error {
	path := filepath.Join(dir, fileName)

	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(content); err != nil {
		return fmt.Errorf("encode %s: %w", path, err)
	}
	if err := replaceFile(path, data.Bytes()); err != nil {
		return fmt.Errorf("save %s: %w", path, err)
	}
	return nil
}

// asWritten spares readers a null where they expect a list.
func asWritten(r Run) Run {
	r.Version = FormatVersion
	r.Promise = orEmpty(r.Promise)
	r.Anomalies = orEmpty(r.Anomalies)
	r.Timeline = orEmpty(r.Timeline)
	r.Settings = orEmpty(r.Settings)
	r.Versions = orEmpty(r.Versions)
	return r
}

func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

func replaceFile(path string, data []byte) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	temp, err := os.CreateTemp(dir, "."+filepath.Base(path)+"-*")
	if err != nil {
		return err
	}
	_, err = temp.Write(data)
	// CreateTemp makes a private file, but a result is for sharing.
	err = errors.Join(err, temp.Chmod(0o644), temp.Sync(), temp.Close())
	if err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		_ = os.Remove(temp.Name())
	}
	return err
}
