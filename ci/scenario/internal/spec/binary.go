package spec

import (
	"github.com/brokerlab/brokerlab/internal/host"
	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

const referenceSystem = "reference"

// chooseBinary takes a build of brokerlab that was named as the target for the reference broker, and not for a target file.
func (d *draft) chooseBinary(s *Scenario) error {
	t, chosen := &s.Target, d.last(targetKeys...)
	if _, notBuild := host.BuildVersion(t.File); notBuild == nil {
		if d.last("target.binary").layer <= chosen.layer {
			d.set(entry{key: "target.binary", text: t.File, layer: chosen.layer, place: chosen.place})
		}
		t.System, t.File = referenceSystem, ""
	}
	return nil
}

// resolveBinary checks the build that is to serve the reference broker.
func (d *draft) resolveBinary(s *Scenario) error {
	t := &s.Target
	written, chosen := d.last("target.binary"), d.last(targetKeys...)
	// A later choice of target replaces the build too.
	if t.Binary == "" || chosen.layer > written.layer {
		t.Binary = ""
		return nil
	}
	if t.System != referenceSystem {
		return written.errorf("applies only to the reference broker; a target file can launch any other program")
	}
	dir := "."
	if written.layer == fileLayer {
		dir = d.scenarioDir
	}
	path, info := yamlfile.Locate(t.Binary, dir)
	if info == nil {
		return written.errorf("there is no file %s", t.Binary)
	}
	if _, err := host.BuildVersion(path); err != nil {
		return written.errorf("%w", err)
	}
	t.Binary = path
	return nil
}
