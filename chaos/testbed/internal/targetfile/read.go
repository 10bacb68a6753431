package targetfile

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/internal/target"
	"github.com/brokerlab/brokerlab/internal/units"
	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

const (
	formatVersion       = "1"
	defaultReadyTimeout = time.Minute
	maxReadyTimeout     = time.Hour
)

var (
	// plainName fits in a placeholder and in the name of a log.
	plainName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,39}$`)
	httpPath  = regexp.MustCompile(`^/[!-~]*$`)
)

// Read reads the file at path.
func Read(path string) (*File, error) {
	parsed, err := yamlfile.Read(path)
	if err != nil {
		return nil, err
	}
	root := parsed.Root
	f := &File{Nodes: 1, FirstID: 1, Settings: map[string]string{}, at: yamlfile.Position{File: path, Line: max(1, root.Line)}}
	if f.Dir, err = filepath.Abs(filepath.Dir(path)); err != nil {
		return nil, err
	}
	if root.Kind != yamlfile.Map {
		return nil, f.at.Errorf(`expected lines of "key: value", such as "command: [my-broker]", found %s`, root.Kind)
	}
	// The version comes first, since a newer format may have other keys.
	if version, given := root.Find("version"); given && !slices.Contains([]string{formatVersion, formatVersion + ".0"}, strings.TrimSpace(version.Value.Text)) {
		return nil, version.Errorf("version: this brokerlab reads format %s, not %.20q; the broker's own version goes under broker_version", formatVersion, version.Value.Text)
	}
	if err := readKeys(root, append(f.keys(), f.node.keys()...)); err != nil {
		return nil, err
	}
	if nodes, given := root.Find("nodes"); given && f.fixedNodes != nil {
		return nil, nodes.Errorf("nodes: fixed_nodes is set too, on line %d; keep one of the two", f.fixedNodes.Line)
	}
	f.Name = cmp.Or(f.Name, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	return f, f.node.check(f.at)
}

func (f *File) keys() []key {
	return []key{
		{"version", func(yamlfile.Field) error { return nil }},
		{"name", text(&f.Name)},
		{"broker_version", text(&f.BrokerVersion)},
		{"nodes", number(&f.Nodes, 1, target.MaxNodes)},
		{"fixed_nodes", func(field yamlfile.Field) error {
			f.fixedNodes = &field.Position
			return number(&f.Nodes, 1, target.MaxNodes)(field)
		}},
		{"first_id", number(&f.FirstID, 0, math.MaxInt32-target.MaxNodes)},
		{"short_timers", boolean(&f.ShortTimers)},
		{"settings", eachField(func(field yamlfile.Field) error {
			value, err := scalar(field)
			f.Settings[field.Key] = value
			return err
		})},
		{"peers", entries(&f.peers, checkName)},
		{"companions", eachField(f.readCompanion)},
	}
}

func (f *File) readCompanion(field yamlfile.Field) error {
	s := service{name: field.Key}
	if err := cmp.Or(checkName(field), section(s.keys())(field)); err != nil {
		return err
	}
	f.companions = append(f.companions, s)
	return s.check(field.Position)
}

func (s *service) keys() []key {
	return []key{
		{"image", text(&s.image)},
		{"command", arguments(&s.command)},
		{"setup", arguments(&s.setup)},
		{"env", entries(&s.env, checkVariable)},
		{"files", entries(&s.files, checkPath)},
		{"ports", s.readPorts},
		// After ports, which it names.
		{"ready", section([]key{{"port", s.readReadyPort}, {"http", s.readReadyPath}, {"timeout", s.readReadyTimeout}})},
	}
}

func (s *service) check(at yamlfile.Position) error {
	if len(s.command) == 0 && s.image == "" {
		return at.Errorf(`%s has no command; add one, such as command: [my-program, "--port=${port}"], or an image`, cmp.Or(s.name, "the target"))
	}
	return nil
}

func (s *service) readPorts(field yamlfile.Field) error {
	items := field.Value.Items
	if field.Value.Kind != yamlfile.List {
		items = []*yamlfile.Node{field.Value}
	}
	for _, item := range items {
		if !plainName.MatchString(item.Text) || slices.Contains(s.ports, item.Text) {
			return item.Errorf("ports: expected distinct names, such as [controller, admin]; brokerlab chooses the numbers")
		}
		s.ports = append(s.ports, item.Text)
	}
	return nil
}

func (s *service) readReadyPort(field yamlfile.Field) error {
	if s.ready.port = field.Value.Text; slices.Contains(s.ports, s.ready.port) {
		return nil
	}
	if len(s.ports) == 0 {
		return field.Errorf("port: %.40q is not listed under ports; list it, or leave this key out to mean ${port}", s.ready.port)
	}
	return field.Errorf("port: %.40q is not listed under ports; %s", s.ready.port, yamlfile.Suggest(s.ready.port, s.ports))
}

func (s *service) readReadyPath(field yamlfile.Field) error {
	if s.ready.httpPath = field.Value.Text; !httpPath.MatchString(s.ready.httpPath) {
		return field.Errorf("http: expected a path, such as /health; name its port with the key port")
	}
	return nil
}

func (s *service) readReadyTimeout(field yamlfile.Field) (err error) {
	if s.ready.timeout, err = units.ParseDuration(field.Value.Text); err != nil {
		return field.Errorf("timeout: %w", err)
	}
	if s.ready.timeout <= 0 || s.ready.timeout > maxReadyTimeout {
		return field.Errorf("timeout: must be above 0 and at most %s; try 1m", units.FormatDuration(maxReadyTimeout))
	}
	return nil
}

func checkName(field yamlfile.Field) error {
	if !plainName.MatchString(field.Key) {
		return field.Errorf("%.40q cannot be a name; use a letter, then letters, digits, - and _", field.Key)
	}
	return nil
}

func checkVariable(field yamlfile.Field) error {
	if field.Key == "" || strings.ContainsAny(field.Key, "= \x00") {
		return field.Errorf(`%.40q cannot name a variable; write "NAME: value"`, field.Key)
	}
	return nil
}

func checkPath(field yamlfile.Field) error {
	if !filepath.IsLocal(field.Key) || filepath.Clean(field.Key) == "." || strings.Contains(field.Key, "${") {
		return fmt.Errorf("%s: %.60q is not inside the process's folder; use a relative path, such as conf/server.conf", field.Position, field.Key)
	}
	return nil
}
