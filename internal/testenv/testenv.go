// Package testenv gives this project's tests the programs that they drive.
package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"go.uber.org/goleak"
)

var binary struct {
	once      sync.Once
	dir, path string
	err       error
}

// Main runs a package's tests, fails them if a goroutine is left, and removes what Binary built.
func Main(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.Cleanup(func(code int) {
		if binary.dir != "" {
			_ = os.RemoveAll(binary.dir)
		}
		os.Exit(code)
	}))
}

// Binary builds the brokerlab command once for the package, whose TestMain must call Main.
func Binary(tb testing.TB) string {
	tb.Helper()
	binary.once.Do(func() { binary.err = build() })
	if binary.err != nil {
		tb.Fatal(binary.err)
	}
	return binary.path
}

func build() (err error) {
	if binary.dir, err = os.MkdirTemp("", "brokerlab-test-*"); err != nil {
		return err
	}
	binary.path = filepath.Join(binary.dir, "brokerlab")
	if runtime.GOOS == "windows" {
		binary.path += ".exe"
	}
	out, err := exec.Command("go", "build", "-o", binary.path, "github.com/brokerlab/brokerlab/cmd/brokerlab").CombinedOutput()
	if err != nil {
		return fmt.Errorf("building brokerlab: %w\n%s", err, out)
	}
	return nil
}

// Missing skips a test for want of an outside system. Where
// BROKERLAB_REQUIRE_PEERS is 1, as in CI, it fails the test instead.
func Missing(tb testing.TB, what string) {
	tb.Helper()
	message := what + ` is not installed; run: eval "$(ci/peers/install)"`
	if os.Getenv("BROKERLAB_REQUIRE_PEERS") == "1" {
		tb.Fatal(message)
	}
	tb.Skip(message)
}

// NeedKafka ends a test that cannot launch Apache Kafka.
func NeedKafka(tb testing.TB) {
	tb.Helper()
	if os.Getenv("KAFKA_HOME") == "" {
		Missing(tb, "Apache Kafka")
	}
}

// NeedRoot ends a test that makes network namespaces or mounts.
func NeedRoot(tb testing.TB) {
	tb.Helper()
	const message = "this test needs Linux and root, and runs with BROKERLAB_REQUIRE_PEERS=1"
	if os.Getenv("BROKERLAB_REQUIRE_PEERS") != "1" {
		tb.Skip(message)
	}
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		tb.Fatal(message)
	}
}
