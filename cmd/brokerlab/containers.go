package main

import (
	"os"

	"github.com/testcontainers/testcontainers-go/log"
)

// These settings of testcontainers-go hold for a whole process, so they are the command's to make.
func init() {
	log.SetDefault(log.NewNoopLogger())
	// The testbed clears up after itself even when it is killed, so no container need be pulled to do that.
	const disableReaper = "TESTCONTAINERS_RYUK_DISABLED"
	if os.Getenv(disableReaper) == "" {
		_ = os.Setenv(disableReaper, "true") // The name is a valid one.
	}
}
