package testbed

import (
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/internal/testenv"
)

func TestUsageAddsUpOverANodesLives(t *testing.T) {
	c, err := Launch(t.Context(), Options{System: "reference", Binary: testenv.Binary(t), Dir: t.TempDir(), LogDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = c.Close() }()
	first := c.Usage()[0]
	if err := c.Kill(t.Context(), "1"); err != nil {
		t.Fatal(err)
	}
	dead, stillDead := c.Usage()[0], c.Usage()[0]
	if err := c.Start(t.Context(), "1"); err != nil {
		t.Fatal(err)
	}
	second := c.Usage()[0]
	if first.Unknown != nil || first.CPU <= 0 || dead.CPU < first.CPU || stillDead.CPU != dead.CPU || second.CPU <= dead.CPU {
		t.Errorf("CPU went %v, %v, %v, %v (%v)", first.CPU, dead.CPU, stillDead.CPU, second.CPU, first.Unknown)
	}
	if first.MemoryBytes < 1<<20 || stillDead.MemoryBytes != 0 || second.MemoryBytes < 1<<20 {
		t.Errorf("memory went %d, %d, %d", first.MemoryBytes, stillDead.MemoryBytes, second.MemoryBytes)
	}
	if second.WritesUnknown == nil && (first.WrittenBytes == 0 || second.WrittenBytes < first.WrittenBytes) {
		t.Errorf("the bytes written went %d, %d", first.WrittenBytes, second.WrittenBytes)
	}
	if first.CPU%time.Millisecond == 0 && second.CPU%time.Millisecond == 0 {
		t.Errorf("%v and %v are whole ticks", first.CPU, second.CPU)
	}
}
