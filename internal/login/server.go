package login

import (
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

// Server is what a broker was told to show its clients and to demand of them.
type Server struct {
	Identity, Key, ClientTrust Store
	// User has its password in PasswordVariable.
	User      string
	UsersFile string
}

// TLS reads the certificates, and returns nil if there are none.
func (s Server) TLS() (*tls.Config, error) {
	if !s.Identity.given() {
		if s.Key.given() || s.ClientTrust.given() {
			return nil, errors.New("TLS needs the broker's own certificate, as --cert-file")
		}
		return nil, nil
	}
	certificate, err := Settings{Identity: s.Identity, Key: s.Key}.identity()
	if err != nil {
		return nil, err
	}
	config := &tls.Config{Certificates: []tls.Certificate{certificate}}
	if s.ClientTrust.given() {
		config.ClientAuth = tls.RequireAndVerifyClientCert
		config.ClientCAs, err = s.ClientTrust.authorities()
	}
	return config, err
}

// Users returns each name's password.
func (s Server) Users() (users map[string]string, err error) {
	users = map[string]string{}
	if s.UsersFile != "" {
		if users, err = readUsers(s.UsersFile); err != nil {
			return nil, err
		}
	}
	if s.User != "" {
		if users[s.User] = os.Getenv(PasswordVariable); users[s.User] == "" {
			return nil, fmt.Errorf("--user needs a password, in the environment variable %s", PasswordVariable)
		}
	}
	return users, nil
}

func readUsers(path string) (map[string]string, error) {
	lines, _, err := yamlfile.ReadLines(path)
	if err != nil {
		return nil, err
	}
	users := map[string]string{}
	for _, line := range lines {
		text := strings.TrimSpace(line.Text)
		if text == "" || text[0] == '#' {
			continue
		}
		name, password, _ := strings.Cut(text, ":")
		name, password = strings.TrimSpace(name), strings.TrimSpace(password)
		switch {
		case name == "" || password == "":
			return nil, line.Errorf("want name:password")
		case users[name] != "":
			return nil, line.Errorf("the user %q is listed twice", name)
		}
		users[name] = password
	}
	if len(users) == 0 {
		// To go on would leave the broker open to all.
		return nil, fmt.Errorf("%s names no user", path)
	}
	return users, nil
}
