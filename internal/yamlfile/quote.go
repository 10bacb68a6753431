package yamlfile

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	plainScalar = regexp.MustCompile(`^(-?[0-9]|[A-Za-z/])([A-Za-z0-9_./ -]*[A-Za-z0-9_/])?$`)
	// reservedWords are not text to one YAML reader or another.
	reservedWords = []string{"null", "true", "false", "yes", "no", "on", "off", "y", "n"}
)

// Quote writes UTF-8 text as a key or value that Parse reads back unchanged,
// with quotes unless it is plainly safe without.
func Quote(text string) string {
	if plainScalar.MatchString(text) && !slices.Contains(reservedWords, strings.ToLower(text)) {
		return text
	}
	// Go's escapes are a subset of YAML's.
	return strconv.Quote(text)
}
