//go:build unix

package testbed_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/internal/testenv"
)

// serve is a shell's way to end as a real broker.
const serve = "exec '${env.BROKERLAB}' serve --listen ${host}:${port} --data-dir data"

func optionsFor(t *testing.T, text string) testbed.Options {
	t.Helper()
	t.Setenv("BROKERLAB", testenv.Binary(t))
	path := filepath.Join(t.TempDir(), "target.yaml")
	must(t, os.WriteFile(path, []byte(text), 0o666))
	return testbed.Options{File: path, Dir: t.TempDir(), LogDir: t.TempDir()}
}

func logOf(t *testing.T, o testbed.Options, name string) string {
	t.Helper()
	log, err := os.ReadFile(filepath.Join(o.LogDir, name+".log"))
	must(t, err)
	return string(log)
}

// TestServeAsACompanion is no test: a target file runs it as a service that is ready at the third time of asking.
func TestServeAsACompanion(t *testing.T) {
	address := os.Getenv("COMPANION_ADDRESS")
	if address == "" {
		t.Skip("only a target file runs this")
	}
	asked := make(chan struct{}, 2)
	must(t, http.ListenAndServe(address, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		select {
		case asked <- struct{}{}:
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			must(t, os.WriteFile("ready", []byte("the store was ready\n"), 0o666))
		}
	})))
}

func TestACompanionIsReadyBeforeAnyNodeAndEndsWithThem(t *testing.T) {
	self, err := os.Executable()
	must(t, err)
	o := optionsFor(t, fmt.Sprintf(`
name: mine
broker_version: 0.10
companions:
  store:
    command: [%q, -test.run=TestServeAsACompanion]
    ports: [admin]
    env: {COMPANION_ADDRESS: "${host}:${port.admin}"}
    ready: {port: admin, http: /health}
files:
  conf/store: "store at ${companion.store.port.admin}\n"
setup: [cat, conf/store, "${companion.store.dir}/ready"]
command: [sh, -c, %q]
`, self, serve))
	cluster := launch(t, o)
	must(t, cluster.Kill(t.Context(), "1"))
	must(t, cluster.Start(t.Context(), "1"))
	log := logOf(t, o, "node-1")
	store := net.JoinHostPort("127.0.0.1", strings.Fields(log)[2])
	if name, version := cluster.Software(); name != "mine" || version != "0.10" || strings.Count(log, "the store was ready") != 1 || !listening(store) {
		t.Errorf("launched %s %s, whose log is:\n%s", name, version, log)
	}
	must(t, cluster.Close())
	if listening(store) {
		t.Error("the companion outlived the cluster")
	}
}

func TestALaunchThatFailsSaysWhyAndLeavesOnlyLogs(t *testing.T) {
	for text, want := range map[string]string{
		`command: [sh, -c, "echo no licence for ${port}; exit 3"]`:                  `node 1 ended (exit status 3) after logging "no licence`,
		`{command: [sh, -c, "sleep 600 # ${port}"], ready: {timeout: 200ms}}`:       "node 1 did not serve within 200ms",
		`{command: [sh, "${port}"], setup: [sh, -c, "echo bad disk; exit 1"]}`:      `the setup of node 1 ended (exit status 1) after logging "bad disk"`,
		`{command: [sh, "${port}"], companions: {db: {command: [sh, -c, "exit"]}}}`: "companion db ended (exit status 0)",
	} {
		o := optionsFor(t, text)
		must(t, testbed.Validate(o))
		_, err := testbed.Launch(t.Context(), o)
		left, _ := os.ReadDir(o.Dir)
		if got := fmt.Sprint(err); !strings.Contains(got, want) || !strings.Contains(got, o.LogDir) || len(left) > 0 {
			t.Errorf("%s: got %v, and %d files left; want %s", text, err, len(left), want)
		}
	}
}

func TestTheChildrenOfAScriptEndWithIt(t *testing.T) {
	o := optionsFor(t, `command: [./start.sh, "${host}:${port}", "${target_dir}/held"]`)
	dir := filepath.Dir(o.File)
	// The child holds a pipe, whose reader sees the end once the child is gone.
	script := "#!/bin/sh\nexec 3>\"$2\"\nsleep 600 &\nexec 3>&-\n\"$BROKERLAB\" serve --listen \"$1\"\n"
	must(t, os.WriteFile(filepath.Join(dir, "start.sh"), []byte(script), 0o777))
	must(t, syscall.Mkfifo(filepath.Join(dir, "held"), 0o666))
	released := make(chan error, 1)
	go func() {
		pipe, err := os.Open(filepath.Join(dir, "held"))
		if err == nil {
			_, err = io.ReadAll(pipe)
			_ = pipe.Close()
		}
		released <- err
	}()
	cluster := launch(t, o)
	if len(released) > 0 {
		t.Fatal("the script's child never lived")
	}
	must(t, cluster.Kill(t.Context(), "1"))
	select {
	case err := <-released:
		must(t, err)
	case <-time.After(time.Minute):
		t.Error("the script's child outlived it")
	}
}

func TestTheExamplesHold(t *testing.T) {
	t.Setenv("BROKERLAB", testenv.Binary(t))
	cluster := launch(t, testbed.Options{File: "../../examples/targets/serve.yaml", Settings: map[string]string{"fetch.path": "portable"}})
	if !listening(cluster.Addresses()[0]) || cluster.Settings()["fetch.path"] != "portable" {
		t.Errorf("launched %v with %v", cluster.Addresses(), cluster.Settings())
	}
	testenv.NeedKafka(t)
	must(t, testbed.Validate(testbed.Options{File: "../../examples/targets/kafka.yaml"}))
}
