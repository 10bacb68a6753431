//go:build unix

package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brokerlab/brokerlab/internal/host"
	"github.com/brokerlab/brokerlab/internal/testenv"
)

// server is a running `brokerlab serve`, whose output goes to a file.
type server struct {
	t      *testing.T
	cmd    *exec.Cmd
	output string
}

func startServer(t *testing.T, dataDir string, args ...string) *server {
	t.Helper()
	return startCommand(t, slices.Concat([]string{testenv.Binary(t), "serve", "--listen", "127.0.0.1:0", "--data-dir", dataDir}, args))
}

func startCommand(t *testing.T, command []string) *server {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	s := &server{t: t, output: filepath.Join(t.TempDir(), "output")}
	s.cmd = exec.CommandContext(ctx, command[0], command[1:]...)
	out, err := os.Create(s.output)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = out.Close() }()
	s.cmd.Stdout, s.cmd.Stderr = out, out
	if err := s.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.cmd.Wait() })
	return s
}

func (s *server) printed() string {
	text, _ := os.ReadFile(s.output)
	return string(text)
}

func (s *server) await(reached func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); !reached(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("gave up waiting, after:\n%s", s.printed())
		}
	}
}

// addresses waits for the line that says where it serves.
func (s *server) addresses() []string {
	s.t.Helper()
	var list string
	s.await(func() (whole bool) {
		_, rest, _ := strings.Cut(s.printed(), "kafka://")
		list, _, whole = strings.Cut(rest, "\n")
		return whole
	})
	return strings.Split(list, ",")
}

func (s *server) signal(signal syscall.Signal) {
	s.t.Helper()
	if err := s.cmd.Process.Signal(signal); err != nil {
		s.t.Fatal(err)
	}
}

func (s *server) wantExit(code int, says string) {
	s.t.Helper()
	_ = s.cmd.Wait()
	if s.cmd.ProcessState.ExitCode() != code || !strings.Contains(s.printed(), says) {
		s.t.Errorf("got %v, want exit %d and %q, after:\n%s", s.cmd.ProcessState, code, says, s.printed())
	}
}

func TestServeRefusesBadClusterFlags(t *testing.T) {
	t.Parallel()
	for args, says := range map[string]string{
		"--nodes 0":                                       "--nodes 0",
		"--nodes 16":                                      "from 1 to 15",
		"--nodes 3 --node-id 1":                           "choose one way",
		"--nodes 1 --peers 1=127.0.0.1:1":                 "choose one way",
		"--nodes 3 --listen 127.0.0.1:65535":              "consecutive ports",
		"--node-id 0":                                     "--node-id 0",
		"--peers 1=127.0.0.1:1":                           "needs --node-id",
		"--node-id 1 --peers=":                            "--peers is empty",
		"--node-id 1 --peers 127.0.0.1:1":                 "not ID=HOST:PORT",
		"--node-id 1 --peers 1=127.0.0.1":                 "want HOST:PORT",
		"--node-id 1 --peers 1=127.0.0.1:1,1=127.0.0.1:2": "listed twice",
		"--node-id 3 --peers 1=127.0.0.1:1,2=127.0.0.1:2": "list this node",
	} {
		dir := t.TempDir()
		code, stdout, stderr := brokerlab(t, dir, strings.Fields("serve "+args)...)
		if code != exitBadInput || stdout != "" || strings.Count(stderr, "\n") != 1 || !strings.Contains(stderr, says) || len(namesIn(t, dir)) > 0 {
			t.Errorf("%s: exit %d with %q, leaving %v; want one line with %q", args, code, stderr, namesIn(t, dir), says)
		}
	}
}

func TestALocalClusterServesUntilSIGTERMAndKeepsItsSize(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for range 2 {
		s := startServer(t, dir, "--nodes", "3")
		if got := s.addresses(); len(got) != 3 {
			t.Errorf("it serves on %v", got)
		}
		s.signal(syscall.SIGTERM)
		s.wantExit(0, "node=3")
	}
	startServer(t, dir).wantExit(exitCouldNotRun, "local cluster of 3 nodes")
}

func TestASignalEndsTheWaitForPeers(t *testing.T) {
	t.Parallel()
	var listeners [2]net.Listener
	for i := range listeners {
		var err error
		if listeners[i], err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			t.Fatal(err)
		}
	}
	own, silent := listeners[0], listeners[1]
	defer func() { _ = silent.Close() }()
	_ = host.Unlisten(own.(*net.TCPListener))
	dir := t.TempDir()
	s := startServer(t, dir, "--node-id", "1", "--peers", fmt.Sprintf("1=%s,2=%s", own.Addr(), silent.Addr()))
	// It claims its folder only once it handles signals.
	s.await(func() bool { return len(namesIn(t, dir)) > 0 })
	s.signal(syscall.SIGINT)
	s.wantExit(0, "before serving")
}

func TestANodeThatCannotStoreTheMetadataExitsWithTheCause(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := startServer(t, dir, "--nodes", "3", "--set", "metadata.snapshot.entries=1")
	client, err := kgo.NewClient(kgo.SeedBrokers(s.addresses()...), kgo.RequestRetries(0))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if err := os.Rename(filepath.Join(dir, "node-2", "metadata"), filepath.Join(dir, "gone")); err != nil {
		t.Fatal(err)
	}
	// The change makes for a snapshot, and the broker may stop before it answers.
	_, _ = kadm.NewClient(client).CreateTopic(t.Context(), 1, 1, nil, "t")
	s.wantExit(exitCouldNotRun, "stopped by itself: node 2: writing the metadata")
}
