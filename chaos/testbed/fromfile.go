package testbed

import (
	"cmp"
	"maps"
	"net"
	"path/filepath"
	"slices"

	"github.com/brokerlab/brokerlab/chaos/testbed/internal/targetfile"
)

// DefaultNodes returns how many nodes a target file launches when no number is
// asked for, and the id of the first.
func DefaultNodes(file string) (nodes, firstID int, err error) {
	f, err := targetfile.Read(file)
	if err != nil {
		return 0, 0, err
	}
	return f.Nodes, f.FirstID, nil
}

// fromFile is anyone's broker, as a target file describes it.
type fromFile struct {
	file     *targetfile.File
	nodes    int
	settings map[string]string
	// image replaces the file's own, if the nodes are contained.
	image     string
	contained bool
}

func newFromFile(o Options) (system, error) {
	file, err := targetfile.Read(o.File)
	if err != nil {
		return nil, err
	}
	s := &fromFile{file: file, nodes: cmp.Or(o.Nodes, file.Nodes), settings: map[string]string{}}
	s.image, s.contained = o.Image, o.Runtime == ContainerRuntime || o.Runtime == "" && file.Image() != ""
	if file.ShortTimers {
		maps.Copy(s.settings, shortTimers)
	}
	maps.Copy(s.settings, file.Settings)
	maps.Copy(s.settings, o.Settings)
	// A rehearsal, with no real folder or port, meets every error that the launch would.
	_, err = s.planAt(filepath.FromSlash("/data"), slices.Repeat([]string{net.JoinHostPort(loopback, "0")}, file.Ports(s.nodes)))
	return s, err
}

func (s *fromFile) plan(run *footprint) (*plan, error) {
	addresses, err := run.freeAddresses(s.file.Ports(s.nodes))
	if err != nil {
		return nil, err
	}
	return s.planAt(run.dataDir, addresses)
}

func (s *fromFile) planAt(dataDir string, addresses []string) (*plan, error) {
	companions, nodes, err := s.file.Expand(targetfile.Placement{
		Nodes: s.nodes, Dir: dataDir, ClusterID: newKafkaID(), Addresses: addresses, Settings: s.settings,
		Contained: s.contained, Image: s.image,
	})
	if err != nil {
		return nil, err
	}
	p := &plan{software: s.file.Name, version: s.file.BrokerVersion, settings: s.settings}
	if slices.ContainsFunc(slices.Concat(companions, nodes), func(p targetfile.Process) bool { return p.ReadsTargetDir }) {
		p.sourceDir = s.file.Dir
	}
	for _, companion := range companions {
		p.companions = append(p.companions, memberOf("companion", companion))
	}
	for _, node := range nodes {
		m := memberOf("node", node)
		m.ready = both(m.ready, seesBrokers(m.address, 1))
		p.nodes = append(p.nodes, m)
	}
	return p, nil
}

func memberOf(role string, p targetfile.Process) *member {
	ready := listens(p.ReadyAddress)
	if p.ReadyPath != "" {
		ready = answersHTTP(p.ReadyAddress, p.ReadyPath)
	}
	return &member{
		name: p.Name, label: role + " " + p.Name, address: p.Address, otherAddresses: p.OtherAddresses, dir: p.Dir,
		files: p.Files, setup: p.Setup, command: p.Command, env: p.Env, image: p.Image, ready: ready, readyTimeout: p.ReadyTimeout,
	}
}
