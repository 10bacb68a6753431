package login

import (
	"regexp"
	"strings"

	"github.com/brokerlab/brokerlab/internal/target"
	"github.com/brokerlab/brokerlab/internal/words"
)

var (
	// secretName finds a key, a setting or a variable whose value is not to be shown.
	secretName = regexp.MustCompile(`(?i)(password|passwd|secret|token|credentials?|jaas[._]config|(api|access|private|keystore|secret)[._-]?key|[._](pass|pwd))$`)
	// naming finds name= and -name, up to where the value begins.
	naming      = regexp.MustCompile(`([^=\s]+)\s*=|(-[^=\s]+)\s+`)
	variable    = regexp.MustCompile(`^"?\$(\w+|\{\w+\})"?('|\s|$)`)
	commandWord = regexp.MustCompile(`("[^"]*"|'[^']*'|\\.|\S)+`)
)

// IsSecretName goes by how the name ends, as in target.password or STRIPE_API_KEY.
func IsSecretName(name string) bool { return secretName.MatchString(name) }

// beforeSecret returns the text up to the first secret's value, passing over those that are harmless.
func beforeSecret(text string, harmless func(value string) bool) (before string, found bool) {
	for _, match := range naming.FindAllStringIndex(text, -1) {
		if IsSecretName(strings.TrimRight(text[match[0]:match[1]], "= \t")) && !harmless(text[match[1]:]) {
			return text[:match[1]], true
		}
	}
	return text, false
}

// Shown returns an argument such as key=value without its secrets.
func Shown(argument string) string {
	before, found := beforeSecret(argument, func(string) bool { return false })
	if before = target.Redact(before); found {
		return before + Hidden
	}
	return before
}

// ShownCommand is Shown for a command line, which stays one, and keeps a secret that it takes from a variable.
func ShownCommand(line string) string {
	before, found := beforeSecret(line, variable.MatchString)
	if before = commandWord.ReplaceAllStringFunc(before, target.Redact); !found {
		return before
	}
	for _, closing := range []string{"'", `"`} {
		if _, err := words.Split(before+closing, func(string) (string, error) { return "", nil }); err == nil {
			return before + Hidden + closing
		}
	}
	return before + Hidden
}

// SecretsIn returns what has to be hidden of a variable or a setting, a line at a time.
func SecretsIn(name, value string) (secrets []Secret) {
	if IsSecretName(name) {
		for line := range strings.Lines(value) {
			secrets = append(secrets, Secret(strings.TrimSpace(line)))
		}
		return secrets
	}
	if _, found, err := target.CutLogin(value); err == nil && found.Password != "" {
		secrets = append(secrets, Secret(found.Password))
	}
	if before, found := beforeSecret(value, func(string) bool { return false }); found {
		rest := value[len(before):]
		secrets = append(secrets, Secret(rest[:strings.IndexAny(rest+" ", "&; ")]))
	}
	return secrets
}
