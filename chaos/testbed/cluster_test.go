package testbed_test

import (
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func launch(t *testing.T, o testbed.Options) *testbed.Cluster {
	t.Helper()
	if o.Dir == "" {
		o.Dir, o.LogDir = t.TempDir(), t.TempDir()
	}
	cluster, err := testbed.Launch(t.Context(), o)
	must(t, err)
	t.Cleanup(func() { must(t, cluster.Close()) })
	return cluster
}

func listening(address string) bool {
	conn, err := net.Dial("tcp", address)
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

func TestAClusterLeavesOnlyItsLogs(t *testing.T) {
	dir, logs := t.TempDir(), t.TempDir()
	cluster := launch(t, testbed.Options{System: "reference", Binary: testenv.Binary(t), Dir: dir, LogDir: logs})
	address := cluster.Addresses()[0]
	must(t, cluster.Stop(t.Context(), "1"))
	if listening(address) {
		t.Error("a stopped node still listens")
	}
	must(t, cluster.Start(t.Context(), "1"))
	if !listening(address) || cluster.DataBytes() == 0 {
		t.Errorf("after a restart, listening is %v and the data has %d bytes", listening(address), cluster.DataBytes())
	}
	must(t, cluster.Close())

	left, err := os.ReadDir(dir)
	must(t, err)
	log, err := os.ReadFile(filepath.Join(logs, "node-1.log"))
	must(t, err)
	if listening(address) || len(left) > 0 || len(log) == 0 {
		t.Errorf("after Close, listening is %v, %d files are left and the log has %d bytes", listening(address), len(left), len(log))
	}
	select {
	case err := <-cluster.Crashed():
		t.Errorf("an exit that was asked for was taken for a crash: %v", err)
	default:
	}
	if cluster.Start(t.Context(), "1") == nil {
		t.Error("a closed cluster started a node")
	}
}
