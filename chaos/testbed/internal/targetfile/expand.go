package targetfile

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

// Placement is what the launcher chooses.
type Placement struct {
	Nodes int
	// Dir gets a folder for each process.
	Dir       string
	ClusterID string
	// Addresses are free ones, as many as Ports says.
	Addresses []string
	Settings  map[string]string
	// Contained says that every process runs in its image. Image then replaces that of the nodes.
	Contained bool
	Image     string
}

// Ports returns how many ports a cluster of that many nodes takes.
func (f *File) Ports(nodes int) int {
	n := nodes * (1 + len(f.node.ports))
	for _, c := range f.companions {
		n += 1 + len(c.ports)
	}
	return n
}

// Expand fills in every placeholder and finds every program.
func (f *File) Expand(p Placement) (companions, nodes []Process, err error) {
	if f.fixedNodes != nil && p.Nodes != f.Nodes {
		return nil, nil, f.fixedNodes.Errorf("the number of nodes is fixed at %d, but %d were asked for; pass --nodes %[1]d, or change fixed_nodes to nodes", f.Nodes, p.Nodes)
	}
	shared := scope{settings: p.Settings, used: map[string]bool{}, values: map[string]string{
		"target_dir": f.Dir, "cluster_id": p.ClusterID, "nodes": strconv.Itoa(p.Nodes), "replicas": strconv.Itoa(min(3, p.Nodes)),
	}}
	var companionValues, nodeValues []map[string]string
	for _, c := range f.companions {
		own := p.place("companion-"+c.name, c.ports)
		companionValues = append(companionValues, own)
		for name, value := range own {
			shared.values["companion."+c.name+"."+name] = value
		}
	}
	for i := range p.Nodes {
		id := strconv.Itoa(f.FirstID + i)
		nodeValues = append(nodeValues, p.place("node-"+id, f.node.ports))
		nodeValues[i]["id"] = id
	}
	if err := f.addPeers(shared, nodeValues); err != nil {
		return nil, nil, err
	}
	for _, own := range nodeValues {
		node, err := f.process(f.node, shared.with(own), p)
		if err != nil {
			return nil, nil, err
		}
		nodes = append(nodes, node)
	}
	if !shared.used["port"] && !shared.used["peers"] {
		return nil, nil, f.commandAt().Errorf("nothing tells the broker which port to serve on; use ${port} in its command, env or files")
	}
	if len(f.node.command) == 0 && !shared.used["dir"] {
		return nil, nil, f.at.Errorf("nothing tells the image where to keep its data, and all else is gone after a restart; use ${dir} in its env or files")
	}
	for i, c := range f.companions {
		companion, err := f.process(c, shared.with(companionValues[i]), p)
		if err != nil {
			return nil, nil, err
		}
		companions = append(companions, companion)
	}
	return companions, nodes, f.checkSettingsUsed(shared)
}

func (f *File) commandAt() yamlfile.Position {
	if len(f.node.command) == 0 {
		return f.at
	}
	return f.node.command[0].Position
}

// place takes a folder and addresses for one process.
func (p *Placement) place(folder string, ports []string) map[string]string {
	values := map[string]string{"dir": filepath.Join(p.Dir, folder)}
	take := func(name string) {
		// The launcher's addresses are well formed.
		values["host"], values[name], _ = net.SplitHostPort(p.Addresses[0])
		p.Addresses = p.Addresses[1:]
	}
	take("port")
	for _, name := range ports {
		take("port." + name)
	}
	return values
}

func (s scope) with(own map[string]string) scope {
	s.values = maps.Clone(s.values)
	maps.Copy(s.values, own)
	return s
}

func (s scope) address(port string) string { return net.JoinHostPort(s.values["host"], s.values[port]) }

func (f *File) addPeers(shared scope, nodeValues []map[string]string) error {
	lists := map[string][]string{}
	for _, own := range nodeValues {
		s := shared.with(own)
		lists["peers"] = append(lists["peers"], s.address("port"))
		for _, list := range f.peers {
			item, err := s.text(list.value)
			if err != nil {
				return err
			}
			lists["peers."+list.name] = append(lists["peers."+list.name], item)
		}
	}
	for name, items := range lists {
		shared.values[name] = strings.Join(items, ",")
	}
	return nil
}

func (f *File) process(from service, s scope, place Placement) (p Process, err error) {
	p = Process{
		Name: cmp.Or(from.name, s.values["id"]), Dir: s.values["dir"], Address: s.address("port"), Files: map[string]string{},
		ReadyAddress: s.address(strings.TrimSuffix("port."+from.ready.port, ".")),
		ReadyPath:    from.ready.httpPath, ReadyTimeout: cmp.Or(from.ready.timeout, defaultReadyTimeout),
	}
	if p.Image, err = f.imageOf(from, place); err != nil {
		return p, err
	}
	for _, name := range from.ports {
		p.OtherAddresses = append(p.OtherAddresses, s.address("port."+name))
	}
	for _, variable := range from.env {
		value, err := s.text(variable.value)
		if err != nil {
			return p, err
		}
		p.Env = append(p.Env, variable.name+"="+value)
	}
	for _, file := range from.files {
		if p.Files[filepath.Join(p.Dir, file.name)], err = s.text(file.value); err != nil {
			return p, err
		}
	}
	if p.Setup, err = f.command(from.setup, s, place.Contained); err != nil {
		return p, err
	}
	p.Command, err = f.command(from.command, s, place.Contained)
	p.ReadsTargetDir = place.Contained && s.used["target_dir"]
	return p, err
}

// imageOf gives a companion that names no image that of the nodes.
func (f *File) imageOf(s service, p Placement) (string, error) {
	image := cmp.Or(p.Image, f.node.image)
	if s.name != "" {
		image = cmp.Or(s.image, image)
	}
	switch {
	case !p.Contained && len(s.command) == 0:
		return "", f.at.Errorf("%s has only an image; give it a command, or use --runtime container", cmp.Or(s.name, "the target"))
	case !p.Contained:
		return "", nil
	case image == "":
		return "", f.at.Errorf("containers need an image; add the key image, or pass --image")
	}
	return image, nil
}

// command makes the program's path absolute, since it runs in its own folder.
func (f *File) command(templates []template, s scope, contained bool) ([]string, error) {
	words, err := s.arguments(templates)
	if err != nil || len(templates) == 0 {
		return nil, err
	}
	at := templates[0].Position
	if len(words) == 0 || words[0] == "" {
		return nil, at.Errorf("the program's name is empty; start the list with a program")
	}
	program := words[0]
	if strings.HasPrefix(program, s.values["dir"]+"/") {
		// The setup may yet put it there.
		return words, nil
	}
	if filepath.Base(program) != program && !filepath.IsAbs(program) {
		program, s.used["target_dir"] = filepath.Join(f.Dir, program), true
	} else if contained {
		// It is one of the image's programs.
		return words, nil
	}
	words[0], err = exec.LookPath(program)
	switch {
	case err == nil:
		return words, nil
	case errors.Is(err, fs.ErrPermission):
		return nil, at.Errorf("the program %q is not executable; run chmod +x on it, or name its interpreter first", program)
	case strings.Contains(templates[0].Text, " "):
		return nil, at.Errorf("cannot find the program %q; give each argument as its own item of the list", program)
	default:
		return nil, at.Errorf("cannot find the program %q; install it on the PATH, or give its path from the target file's folder", program)
	}
}

// checkSettingsUsed keeps a report from showing a setting that the broker never got.
func (f *File) checkSettingsUsed(s scope) error {
	for _, name := range slices.Sorted(maps.Keys(s.settings)) {
		if strings.ContainsAny(name+s.settings[name], "\r\n") {
			return f.at.Errorf("the setting %.60q has a line break, which could start another setting; keep it to one line", name)
		}
		if !s.used[everySetting] && !s.used["setting."+name] {
			return f.at.Errorf("nothing passes the setting %.60q to the broker; use ${settings} or ${setting.%.60[1]s} in its command, env or files", name)
		}
	}
	return nil
}
