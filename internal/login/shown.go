package login

import (
	"regexp"

	"github.com/brokerlab/brokerlab/internal/target"
)

// secretName finds a key, a setting or a variable whose value is not to be shown.
var (
	secretName       = regexp.MustCompile(`(?i)(password|passwd|secret|token|credentials?|jaas[._]config|(api|access|private|keystore)[._-]?key|[._]pass)$`)
	secretAssignment = regexp.MustCompile(`([^=\s]+)=`)
)

// IsSecretName goes by how the name ends, as in target.password or STRIPE_API_KEY.
func IsSecretName(name string) bool { return secretName.MatchString(name) }

// Shown returns an argument such as key=value without its secrets.
func Shown(argument string) string {
	for _, match := range secretAssignment.FindAllStringSubmatchIndex(argument, -1) {
		if IsSecretName(argument[match[2]:match[3]]) {
			return target.Redact(argument[:match[1]]) + Hidden
		}
	}
	return target.Redact(argument)
}
