package yamlfile

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Locate returns the absolute path of a file that a user named, in the first
// folder that has it. The info is nil if none does.
func Locate(name string, dirs ...string) (string, fs.FileInfo) {
	for _, dir := range dirs {
		// The second spelling serves a file written on Windows.
		for _, path := range []string{name, strings.ReplaceAll(name, `\`, "/")} {
			if !filepath.IsAbs(path) {
				path = filepath.Join(dir, path)
			}
			path, err := filepath.Abs(path)
			if err != nil {
				continue
			}
			if info, err := os.Stat(path); err == nil {
				return path, info
			}
		}
	}
	return "", nil
}
