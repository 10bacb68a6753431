package login

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

var (
	jaasOption = regexp.MustCompile(`(?i)\b(username|password)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;]+))`)
	jaasEscape = regexp.MustCompile(`\\(.)`)
	// envReference is what Kafka's EnvVarConfigProvider replaces.
	envReference = regexp.MustCompile(`\$\{env:([A-Za-z_][A-Za-z0-9_]*)\}`)
)

// SetProperty takes one property of Kafka's Java client or of librdkafka, and reports
// whether it is about the login. A file is looked for in the working directory and then in dir.
func (s *Settings) SetProperty(name, value, dir string) (known bool, err error) {
	set, known := s.setters(dir)[strings.ToLower(name)]
	if !known {
		return false, nil
	}
	value = envReference.ReplaceAllStringFunc(value, func(reference string) string {
		variable := envReference.FindStringSubmatch(reference)[1]
		found, isSet := os.LookupEnv(variable)
		if !isSet {
			err = fmt.Errorf("the environment variable %s is not set", variable)
		}
		return found
	})
	if err != nil {
		return true, err
	}
	return true, set(value)
}

func (s *Settings) setters(dir string) map[string]func(string) error {
	secret := func(fields ...*Secret) func(string) error {
		return func(value string) error {
			for _, field := range fields {
				*field = Secret(value)
			}
			return nil
		}
	}
	path := func(field *string) func(string) error {
		return func(value string) error {
			if *field, _ = yamlfile.Locate(strings.TrimSpace(value), ".", dir); *field == "" && value != "" {
				return fmt.Errorf("there is no file %s", value)
			}
			return nil
		}
	}
	mechanism := func(value string) (err error) { s.Mechanism, err = ParseMechanism(value); return err }
	// A store's content tells its type.
	ignore := secret()
	return map[string]func(string) error{
		"security.protocol": s.setProtocol,
		"sasl.mechanism":    mechanism,
		"sasl.mechanisms":   mechanism,
		"sasl.jaas.config":  s.setJAAS,
		"sasl.username":     infallible(func(value string) { s.User = value }),
		"sasl.password":     secret(&s.Password),

		"ssl.truststore.location":     path(&s.Trust.Path),
		"ssl.ca.location":             path(&s.Trust.Path),
		"ssl.truststore.certificates": secret(&s.Trust.Text),
		"ssl.truststore.password":     secret(&s.Trust.Password),
		"ssl.truststore.type":         ignore,

		"ssl.keystore.location":          path(&s.Identity.Path),
		"ssl.certificate.location":       path(&s.Identity.Path),
		"ssl.key.location":               path(&s.Key.Path),
		"ssl.keystore.certificate.chain": secret(&s.Identity.Text),
		"ssl.keystore.key":               secret(&s.Key.Text),
		"ssl.keystore.password":          secret(&s.Identity.Password),
		"ssl.key.password":               secret(&s.Identity.KeyPassword),
		"ssl.keystore.type":              ignore,

		"ssl.endpoint.identification.algorithm": infallible(func(value string) {
			_, s.AnyHost = yamlfile.Match(value, []string{"", "none"})
		}),
	}
}

func infallible(set func(value string)) func(string) error {
	return func(value string) error {
		set(value)
		return nil
	}
}

func (s *Settings) setProtocol(value string) error {
	protocols := []string{"PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"}
	protocol, known := yamlfile.Match(value, protocols)
	if !known {
		return fmt.Errorf("unknown value %.40q; %s", value, yamlfile.Suggest(value, protocols))
	}
	s.TLS = strings.HasSuffix(protocol, "SSL")
	return nil
}

func (s *Settings) setJAAS(value string) error {
	for _, match := range jaasOption.FindAllStringSubmatch(value, -1) {
		text := jaasEscape.ReplaceAllString(match[2]+match[3], "$1") + match[4]
		if strings.EqualFold(match[1], "username") {
			s.User = text
		} else {
			s.Password = Secret(text)
		}
	}
	if s.User == "" {
		return errors.New(`names no user, as in username="alice"; only PLAIN and SCRAM are supported`)
	}
	return nil
}
