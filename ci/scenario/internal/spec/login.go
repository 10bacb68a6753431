package spec

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/login"
	"github.com/brokerlab/brokerlab/internal/target"
	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

const propertiesKey = "target.properties"

// loginKeys are read after the properties, and so win over them. The password is never written.
func loginKeys(t *Target) []key {
	l := &t.Login
	optional := func(field *string) codec { return unlessZero(field, text(field)) }
	mechanism := optional(&l.Mechanism)
	mechanism.read = func(text string) (err error) { l.Mechanism, err = login.ParseMechanism(text); return err }
	return []key{
		{propertiesKey, "", codec{write: optional(&t.Properties).write}},
		{"target.user", "", optional(&l.User)},
		{"target.password", "", codec{read: func(text string) error { l.Password = login.Secret(text); return nil }, write: func() string { return "" }}},
		{"target.password_env", "", optional(&l.PasswordEnv)},
		{"target.mechanism", "", mechanism},
		{"target.ca_file", "", optional(&l.Trust.Path)},
		{"target.cert_file", "", optional(&l.Identity.Path)},
		{"target.key_file", "", optional(&l.Key.Path)},
		{"target.server_name", "", optional(&l.ServerName)},
	}
}

func isLoginKey(name string) bool {
	return slices.ContainsFunc(loginKeys(&Target{}), func(k key) bool { return k.name == name })
}

// locate finds the file of an entry: that of a scenario file beside it, and any other in the working directory.
func (d *draft) locate(e entry) (string, error) {
	dirs := []string{"."}
	if e.layer == fileLayer {
		dirs = []string{d.scenarioDir, "."}
	}
	path, info := yamlfile.Locate(e.text, dirs...)
	if info == nil || e.text == "" {
		return "", e.errorf("there is no file %.200q", e.text)
	}
	return path, nil
}

// readClientProperties takes a Kafka client's file, and its servers unless the user named a target.
func (d *draft) readClientProperties(s *Scenario) error {
	e := d.last(propertiesKey)
	if e.key == "" {
		return nil
	}
	path, err := d.locate(e)
	if err != nil {
		return err
	}
	lines, warnings, err := yamlfile.ReadLines(path)
	if err != nil {
		return e.errorf("%w", err)
	}
	d.warnings, s.Target.Properties = append(d.warnings, warnings...), path
	properties, err := parseProperties(lines)
	if err != nil {
		return err
	}
	for _, p := range properties {
		if known, err := d.login.SetProperty(p.name, p.value, filepath.Dir(path)); err != nil {
			return p.Errorf("%s: %w", p.name, err)
		} else if named := d.last(targetKeys...); strings.EqualFold(p.name, "bootstrap.servers") && (named.layer == defaultLayer || d.isBuiltin(named)) {
			url, _ := translateServers(p.value)
			d.set(entry{key: "target.url", text: url, layer: e.layer, place: p.String() + ": " + p.name})
		} else if !known && (strings.HasPrefix(p.name, "ssl.") || strings.HasPrefix(p.name, "sasl.")) {
			d.warnf("%s: %s is ignored", p.Position, p.name)
		}
	}
	return nil
}

// resolveLogin joins what the URL, the keys, the properties and the environment give.
func (d *draft) resolveLogin(s *Scenario) (err error) {
	t, l := &s.Target, &s.Target.Login
	if t.URL == "" {
		t.Login, t.Properties = login.Settings{}, ""
		return nil
	}
	for name, field := range map[string]*string{"target.ca_file": &l.Trust.Path, "target.cert_file": &l.Identity.Path, "target.key_file": &l.Key.Path} {
		if e := d.last(name); e.key != "" {
			if *field, err = d.locate(e); err != nil {
				return err
			}
			l.TLS = true
		}
	}
	if _, secure := target.CutTLS(t.URL); secure || l.TLS || l.ServerName != "" {
		l.TLS, t.URL = true, target.WithTLS(t.URL)
	}
	elsewhere := string(l.Password)
	if d.urlLogin.With(t.URL, "", "").Password == "" || l.PasswordEnv != "" {
		found, err := l.FindPassword()
		if err != nil {
			return d.last("target.password_env").errorf("%w", err)
		}
		elsewhere = string(found)
	}
	merged := d.urlLogin.With(t.URL, l.User, elsewhere)
	l.User, l.Password = merged.User, login.Secret(merged.Password)
	return d.checkLogin(t)
}

func (d *draft) checkLogin(t *Target) error {
	l, protocol := &t.Login, t.Protocol()
	blamed := d.last(slices.Concat(targetKeys, []string{propertiesKey, "target.user"})...)
	switch {
	case l.User != "" && l.Password == "":
		return blamed.errorf("the user %s has no password; put it in the environment variable %s", l.User, cmp.Or(l.PasswordEnv, login.PasswordVariable))
	case l.Mechanism != "" && protocol != target.Kafka:
		return d.last("target.mechanism", propertiesKey).errorf("a mechanism is for Kafka, and %s has one way to log in", protocol)
	case l.User == "" && (protocol == target.Kafka || protocol == target.RabbitMQ):
		if e := d.last("target.password", "target.password_env", "target.mechanism"); e.key != "" {
			return e.errorf("needs a user; pass --user")
		}
		l.Password = ""
	}
	return nil
}
