package mybroker

import (
	"os"
	"testing"

	"github.com/brokerlab/brokerlab/ci/conformance"
)

func TestKafka(t *testing.T) {
	conformance.Test(t, conformance.Target{
		Addresses:     []string{os.Getenv("BROKER")},
		KnownFailures: os.Getenv("KNOWN_FAILURES"),
		Strict:        os.Getenv("STRICT") != "",
	})
}
