package main

import "os"

// The testbed clears up after itself, even when it is killed, so testcontainers-go
// need not pull and start a container that does the same.
func init() {
	const disableReaper = "TESTCONTAINERS_RYUK_DISABLED"
	if os.Getenv(disableReaper) == "" {
		_ = os.Setenv(disableReaper, "true") // The name is a valid one.
	}
}
