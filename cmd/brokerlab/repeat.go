package main

import (
	"regexp"
	"strings"
)

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// repeatCommand writes a command line for a POSIX shell. It leaves out --out,
// since a run does not overwrite another.
func repeatCommand(args []string) string {
	words := []string{"brokerlab"}
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--out":
			i++
		case strings.HasPrefix(arg, "--out="):
		case plainWord.MatchString(arg):
			words = append(words, arg)
		default:
			words = append(words, "'"+strings.ReplaceAll(arg, "'", `'\''`)+"'")
		}
	}
	return strings.Join(words, " ")
}
