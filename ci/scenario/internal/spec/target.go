package spec

import (
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/internal/target"
	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

// targetKeys replace one another: a run has one target.
var targetKeys = []string{"target", "target.system", "target.url", "target.file"}

var targetForms = map[string]target.Form{"target": target.Any, "target.system": target.System, "target.url": target.URL, "target.file": target.File}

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
	return strings.HasPrefix(key, "target.") && !slices.Contains(targetKeys, key) && !isLoginKey(key)
}

// chooseTarget settles which kind of target it is. That decides which other keys count.
func (d *draft) chooseTarget(s *Scenario) error {
	e := d.last(targetKeys...)
	dir := "."
	if e.layer == fileLayer {
		dir = d.scenarioDir
	}
	ref, err := target.Parse(targetForms[e.key], e.text, dir)
	if err != nil {
		return e.errorf("%w", err)
	}
	s.Target = Target{System: ref.System, URL: ref.URL, File: ref.File, Login: d.login, Properties: s.Target.Properties}
	if d.urlLogin = ref.Login; s.Target.URL == "" {
		for _, other := range d.entries {
			if isLoginKey(other.key) && other.layer >= e.layer {
				return other.errorf("applies only to a URL, since what brokerlab launches asks for no login; pass --target with a URL")
			}
		}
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

// resolveNodes lets a target file's own number of nodes stand in for the default, and notes their ids.
func (d *draft) resolveNodes(s *Scenario) error {
	t := &s.Target
	if t.File == "" {
		return nil
	}
	nodes, firstID, err := testbed.DefaultNodes(t.File)
	if err != nil {
		return err
	}
	t.idShift = firstID - 1
	if !d.given("target.nodes") {
		t.Nodes = nodes
	}
	return nil
}
