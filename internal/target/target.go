// Package target owns how a user names what to run against: a system to launch,
// the URL of one that runs already, or a target file.
package target

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

// MaxNodes is the most nodes that are launched of anything.
const MaxNodes = 9

var systemNames = slices.Sorted(maps.Keys(systems))

// Ref has exactly one of System, URL and File.
type Ref struct {
	System string
	// URL is in the form scheme://host:port,host:port/path, and holds no credentials.
	URL string
	// Login is what the URL held of them.
	Login Login
	// File is an absolute path.
	File string
}

// Addresses returns the hosts and ports of a kafka:// URL.
func (r Ref) Addresses() []string { return strings.Split(strings.TrimPrefix(r.URL, KafkaScheme), ",") }

// Form is which kind of target a text must name.
type Form int

// The forms.
const (
	Any Form = iota
	System
	URL
	File
)

// Parse reads a target. A file is relative to dir, and is not opened.
func Parse(form Form, text, dir string) (Ref, error) {
	isURL := strings.Contains(text, "://")
	switch {
	case strings.TrimSpace(text) == "":
		return Ref{}, errors.New("has no value; " + forms())
	case form == URL, form == Any && isURL:
		return parseRef(text)
	case isURL:
		return Ref{}, errors.New("is a URL; put it under target.url")
	}
	if system, ok := yamlfile.Match(text, systemNames); ok && form != File {
		return Ref{System: system}, nil
	}
	if path, info := yamlfile.Locate(text, dir); info != nil && !info.IsDir() && form != System {
		return Ref{File: path}, nil
	}
	if ext := strings.ToLower(filepath.Ext(text)); form == File || form == Any && (ext == ".yaml" || ext == ".yml") {
		return Ref{}, fmt.Errorf("there is no target file %s", text)
	}
	return Ref{}, unknown(text)
}

func unknown(text string) error {
	if strings.ContainsAny(text, ":@") {
		return missingScheme(text)
	}
	if nearest, ok := yamlfile.Nearest(text, systemNames); ok {
		return fmt.Errorf("unknown system %.60q; did you mean %s?", text, nearest)
	}
	return fmt.Errorf("%.60q is not a system, a URL or a file; %s", text, forms())
}

func forms() string {
	return "use " + strings.Join(systemNames, ", ") + ", a URL such as kafka://HOST:PORT, or a target file"
}
