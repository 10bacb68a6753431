// Package words owns command lines as text: splitting one into words, and writing words as one.
package words

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

var (
	plain    = regexp.MustCompile(`^[\w@%+=:,./-]+$`)
	variable = regexp.MustCompile(`^\$(?:\{(\w+)\}|([A-Za-z_]\w*))`)
)

// Join writes words for a POSIX shell, or for Split.
func Join(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; !plain.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'"'"'`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// Keeping writes one word for Split, which will replace only the variables that begin with the prefix.
func Keeping(word, prefix string) string {
	var line strings.Builder
	from := 0
	for i := range len(word) {
		match := variable.FindStringSubmatch(word[i:])
		if match == nil || !strings.HasPrefix(match[1]+match[2], prefix) {
			continue
		}
		if i > from {
			line.WriteString(Join([]string{word[from:i]}))
		}
		line.WriteString("${" + match[1] + match[2] + "}")
		from = i + len(match[0])
	}
	if from < len(word) || word == "" {
		line.WriteString(Join([]string{word[from:]}))
	}
	return line.String()
}

// Split takes quotes as a shell does, and replaces $NAME and ${NAME} outside single
// quotes. A value stays in its word, whatever it holds. A backslash is text but
// before a quote, a space or a dollar, so that the paths of Windows need no care.
func Split(line string, lookup func(name string) (string, error)) (words []string, err error) {
	var word strings.Builder
	var quote byte
	begun := false
	for i := 0; i < len(line); i++ {
		switch c, rest := line[i], line[i+1:]; {
		case quote != 0 && c == quote:
			quote = 0
		case quote == '\'':
			word.WriteByte(c)
		case c == '\\' && rest != "" && strings.IndexByte(`"' $`, rest[0]) >= 0:
			word.WriteByte(rest[0])
			i++
		case c == '$' && variable.MatchString(line[i:]):
			match := variable.FindStringSubmatch(line[i:])
			value, err := lookup(match[1] + match[2])
			if err != nil {
				return nil, err
			}
			word.WriteString(value)
			i += len(match[0]) - 1
		case quote != 0:
			word.WriteByte(c)
		case c == '"' || c == '\'':
			quote = c
		case strings.IndexByte("|&;<>`", c) >= 0:
			return nil, fmt.Errorf("has %c, which needs a shell; write sh -c '...'", c)
		case c <= unicode.MaxASCII && unicode.IsSpace(rune(c)):
			if begun {
				words, begun = append(words, word.String()), false
				word.Reset()
			}
			continue
		default:
			word.WriteByte(c)
		}
		begun = true
	}
	if quote != 0 {
		return nil, errors.New("has a quote that is not closed")
	} else if begun {
		words = append(words, word.String())
	}
	return words, nil
}
