package spec

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

var (
	// targetKeys replace one another: a run has one target.
	targetKeys = []string{"target", "target.system", "target.url", "target.file"}
	// systemNodes holds the most nodes of each system that can be launched.
	systemNodes = map[string]int{"reference": 1, "kafka": maxNodes}
	// unsupportedSystems are refused as such, rather than as typos.
	unsupportedSystems = []string{"rabbitmq", "redis", "redis-sentinel", "redis-cluster", "nats", "http"}

	errNotASystem = errors.New("not a system")
)

// targetPart writes whichever of system, URL and file is set.
func targetPart(field *string) codec {
	return codec{write: func() string {
		if *field == "" {
			return ""
		}
		return yamlfile.Quote(*field)
	}}
}

// launchOnly leaves a key out beside a URL.
func launchOnly(t *Target, c codec) codec {
	return codec{read: c.read, write: func() string {
		if t.URL != "" {
			return ""
		}
		return c.write()
	}}
}

func isLaunchOnly(key string) bool {
	return strings.HasPrefix(key, "target.") && !slices.Contains(targetKeys, key)
}

// chooseTarget settles which kind of target it is. That decides which other keys count.
func (d *draft) chooseTarget(s *Scenario) error {
	e := d.last(targetKeys...)
	dir := "."
	if e.layer == fileLayer {
		dir = d.scenarioDir
	}
	var err error
	if s.Target, err = parseTarget(e.key, e.text, dir); err != nil {
		return e.errorf("%w", err)
	}
	if s.Target.URL == "" {
		return nil
	}
	for _, other := range d.entries {
		if isLaunchOnly(other.key) && other.layer >= e.layer {
			return other.errorf("applies only to a system that brokerlab launches, but the target is a URL (%s); drop it, or pass --target with a system", e.place)
		}
	}
	d.entries = slices.DeleteFunc(d.entries, func(other entry) bool { return isLaunchOnly(other.key) })
	return nil
}

func (d *draft) checkNodes(s *Scenario) error {
	if most, ok := systemNodes[s.Target.System]; ok && s.Target.Nodes > most {
		return d.last("target.nodes").errorf("%d nodes of %s are not supported by this release, whose limit is %d; pass --nodes %[3]d or --target kafka",
			s.Target.Nodes, s.Target.System, most)
	}
	return nil
}

// parseTarget reads the value of one of targetKeys. A file is relative to dir.
func parseTarget(key, text, dir string) (Target, error) {
	isURL := strings.Contains(text, "://")
	switch {
	case strings.TrimSpace(text) == "":
		return Target{}, errors.New("has no value; " + targetForms())
	case key == "target.url", key == "target" && isURL:
		url, err := parseURL(text)
		return Target{URL: url}, err
	case isURL:
		return Target{}, errors.New("is a URL; put it under target.url")
	}
	system, err := parseSystem(text)
	if err == nil && key != "target.file" {
		return Target{System: system}, nil
	}
	if path, info := findFile(text, dir); info != nil && !info.IsDir() && key != "target.system" {
		return Target{File: path}, nil
	}
	ext := strings.ToLower(filepath.Ext(text))
	switch {
	case key == "target.file", key == "target" && (ext == ".yaml" || ext == ".yml"):
		return Target{}, fmt.Errorf("there is no target file %s", text)
	case !errors.Is(err, errNotASystem):
		return Target{}, err
	case strings.ContainsAny(text, ":@"):
		return Target{}, missingScheme(text)
	}
	if nearest, ok := yamlfile.Nearest(text, systemNames()); ok {
		return Target{}, fmt.Errorf("unknown system %.60q; did you mean %s?", text, nearest)
	}
	return Target{}, fmt.Errorf("%.60q is not a system, a URL or a file; %s", text, targetForms())
}

func parseSystem(text string) (string, error) {
	if system, ok := yamlfile.Match(text, systemNames()); ok {
		return system, nil
	}
	if system, ok := yamlfile.Match(text, unsupportedSystems); ok {
		return "", fmt.Errorf("%s is not supported by this release; %s", system, targetForms())
	}
	return "", errNotASystem
}

func systemNames() []string { return slices.Sorted(maps.Keys(systemNodes)) }

func targetForms() string {
	return "use " + strings.Join(systemNames(), ", ") + ", kafka://HOST:PORT or a target file"
}
