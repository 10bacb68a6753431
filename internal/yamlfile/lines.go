package yamlfile

import "strings"

// Line is one line of a plain text file.
type Line struct {
	Position
	Text string
}

// ReadLines reads a file that is not YAML, in the same encodings and within the same size.
func ReadLines(path string) (lines []Line, warnings []string, err error) {
	data, err := readBounded(path)
	if err != nil {
		return nil, nil, err
	}
	text, warnings, err := decode(path, data)
	if err != nil {
		return nil, nil, err
	}
	for line := range strings.Lines(text) {
		lines = append(lines, Line{Position{path, len(lines) + 1}, strings.TrimSuffix(line, "\n")})
	}
	return lines, warnings, nil
}
