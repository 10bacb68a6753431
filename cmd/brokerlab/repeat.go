package main

import (
	"strings"

	"github.com/brokerlab/brokerlab/internal/login"
	"github.com/brokerlab/brokerlab/internal/words"
)

// repeatCommand writes a command line for a POSIX shell. It leaves out --out,
// since a run does not overwrite another, and every secret.
func repeatCommand(args []string) string {
	kept := []string{"brokerlab"}
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--out":
			i++
		case !strings.HasPrefix(arg, "--out="):
			kept = append(kept, login.Shown(arg))
		}
	}
	return words.Join(kept)
}
