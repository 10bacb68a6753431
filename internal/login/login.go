// Package login owns how a user gives certificates and a password: as keys, in
// the environment or in a Kafka client's properties. No error of its repeats a secret.
package login

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

// PasswordVariable holds the password unless another variable is named.
const PasswordVariable = "BROKERLAB_PASSWORD"

// Settings are a login as it was given. Paths are absolute.
type Settings struct {
	TLS         bool
	User        string
	Password    Secret
	PasswordEnv string
	Mechanism   string
	// ServerName replaces the host in the check of a certificate, and AnyHost leaves the name unchecked.
	ServerName string
	AnyHost    bool
	Trust      Store
	// Identity holds the client's certificate and, unless Key does, its key.
	Identity, Key Store
}

// Secret is text that prints as nothing of itself.
type Secret string

// Hidden stands where a secret was.
const Hidden = "[secret]"

func (Secret) String() string { return Hidden }

// GoString covers %#v.
func (Secret) GoString() string { return Hidden }

// Scrub hides the secret in a text that another program wrote.
func (s Secret) Scrub(text string) string {
	if s == "" {
		return text
	}
	return strings.ReplaceAll(text, string(s), Hidden)
}

// ParseMechanism takes any letter case, with or without hyphens.
func ParseMechanism(text string) (string, error) {
	names := []string{string(client.Plain), string(client.ScramSHA256), string(client.ScramSHA512)}
	if name, known := yamlfile.Match(text, names); known {
		return name, nil
	}
	return "", fmt.Errorf("the mechanism %.40q is not supported; %s", text, yamlfile.Suggest(text, names))
}

// FindPassword returns the one that was written, or else that of the environment.
func (s Settings) FindPassword() (Secret, error) {
	if s.Password != "" && s.PasswordEnv == "" {
		return s.Password, nil
	}
	password := os.Getenv(cmp.Or(s.PasswordEnv, PasswordVariable))
	if password == "" && s.PasswordEnv != "" {
		// The name is left out, since it may be the password itself, put in the wrong key.
		return "", errors.New("the environment variable that password_env names is not set, or is empty")
	}
	return Secret(password), nil
}

// Access reads the files. Its password is the one that was written.
func (s Settings) Access() (client.Access, error) {
	access := client.Access{User: s.User, Password: string(s.Password), Mechanism: client.Mechanism(s.Mechanism)}
	if !s.TLS {
		return access, nil
	}
	config := &tls.Config{ServerName: s.ServerName}
	if s.Trust.given() {
		var err error
		if config.RootCAs, err = s.Trust.authorities(); err != nil {
			return access, err
		}
	}
	if s.Identity.given() || s.Key.given() {
		certificate, err := s.identity()
		if err != nil {
			return access, err
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	if s.AnyHost {
		// Go checks the chain and the name together or not at all, so the chain is checked here.
		config.InsecureSkipVerify, config.VerifyConnection = true, chainChecker(config.RootCAs)
	}
	access.TLS = config
	return access, nil
}

func chainChecker(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
		for _, c := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(c)
		}
		_, err := state.PeerCertificates[0].Verify(options)
		return err
	}
}

// Explain adds what to try to an error from connecting.
func Explain(err error) error {
	// Some libraries keep only the text of what they wrap.
	switch text := fmt.Sprint(err); {
	case errors.Is(err, client.ErrLogin):
		return fmt.Errorf("%w; check --user, and the password in %s", err, PasswordVariable)
	case strings.Contains(text, "certificate signed by unknown authority"):
		return fmt.Errorf("%w; pass the CA's certificate as --ca-file", err)
	case strings.Contains(text, "x509: certificate is valid for"), strings.Contains(text, "contain any IP SANs"):
		return fmt.Errorf("%w; connect by the name in the certificate, or give that as target.server_name", err)
	case strings.Contains(text, "tls: certificate required"), strings.Contains(text, "tls: bad certificate"):
		return fmt.Errorf("%w; the server wants a client certificate that it trusts, from --cert-file and --key-file", err)
	case strings.Contains(text, "does not look like a TLS handshake"):
		return fmt.Errorf("%w; that port does not speak TLS", err)
	}
	return err
}
