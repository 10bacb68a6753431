package secured

import (
	"bytes"
	"context"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/internal/host"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/retry"
	"github.com/brokerlab/brokerlab/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	password      = "c0rrect-h0rse"
	wrongPassword = "wr0ng-h0rse"

	exitBadInput, exitCouldNotRun, exitInconclusive = 2, 3, 4
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func freeAddress(t *testing.T) (address, port string) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, host.Unlisten(l.(*net.TCPListener)))
	_, port, _ = net.SplitHostPort(l.Addr().String())
	return l.Addr().String(), port
}

func writeFile(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// serve runs a server until the test ends, and returns once it listens.
func serve(t *testing.T, address string, command ...string) {
	cmd := exec.Command(command[0], command[1:]...)
	log, err := os.Create(filepath.Join(t.TempDir(), "server.log"))
	must(t, err)
	cmd.Dir, cmd.Stdout, cmd.Stderr = t.TempDir(), log, log
	must(t, cmd.Start())
	t.Cleanup(func() {
		_, _, _ = cmd.Process.Kill(), cmd.Wait(), log.Close()
		if text, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("the server's log ends:\n%s", text[max(0, len(text)-2000):])
		}
	})
	awaitListener(t, address)
}

func awaitListener(t *testing.T, address string) {
	eventually(t, func() error {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			err = conn.Close()
		}
		return err
	})
}

func eventually(t *testing.T, try func() error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	must(t, retry.Until(ctx, 50*time.Millisecond, try))
}

// outcome is what a user is left with.
type outcome struct {
	t      *testing.T
	code   int
	output string
	dir    string
}

// brokerlab runs a short load with a password in the environment, and fails the test if any secret shows anywhere.
func brokerlab(t *testing.T, secret, command string, args ...string) outcome {
	t.Helper()
	o := outcome{t: t, dir: filepath.Join(t.TempDir(), "run")}
	load := []string{command, "--out", o.dir, "--warmup", "200ms", "--duration", "1s", "--set", "workload.max_lag=1m"}
	if command == "run" {
		load = append(load, "--rate", "300")
	}
	cmd := exec.CommandContext(t.Context(), testenv.Binary(t), slices.Concat(load, args)...)
	cmd.Env = append(os.Environ(), "BROKERLAB_PASSWORD="+secret)
	output, _ := cmd.CombinedOutput()
	o.code, o.output = cmd.ProcessState.ExitCode(), strings.Join(strings.Fields(string(output)), " ")
	search := func(name string, text []byte) {
		if bytes.Contains(text, []byte(password)) || bytes.Contains(text, []byte(wrongPassword)) || bytes.Contains(text, []byte("PRIVATE KEY")) {
			t.Errorf("%s holds a secret", name)
		}
	}
	search("the output", output)
	_ = filepath.WalkDir(o.dir, func(path string, _ fs.DirEntry, _ error) error {
		text, _ := os.ReadFile(path)
		search(path, text)
		return nil
	})
	return o
}

func (o outcome) want(code int, phrases ...string) outcome {
	o.t.Helper()
	if o.code != code || slices.ContainsFunc(phrases, func(p string) bool { return !strings.Contains(o.output, p) }) {
		o.t.Fatalf("want exit code %d and %q, got %d: %s", code, phrases, o.code, o.output)
	}
	return o
}

func (o outcome) result() *result.Run {
	r, err := result.Load(o.dir)
	must(o.t, err)
	return r
}
