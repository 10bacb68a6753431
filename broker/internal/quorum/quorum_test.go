package quorum

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

func reserve(q *Quorum) (block controller.IDBlock, err error) {
	err = q.Commit(func(s *controller.State) (records []controller.Record) {
		records, block = s.DecideProducerIDs()
		return records
	})
	return block, err
}

func open(t *testing.T, content []byte) (*Quorum, *vfs.Mem, error) {
	t.Helper()
	disk := vfs.NewMem()
	if err := vfs.WriteFile(disk, "journal", content); err != nil {
		t.Fatal(err)
	}
	q, err := Open(disk, "journal")
	return q, disk, err
}

// threeCommits returns what a power cut leaves of a journal with three reservations.
func threeCommits(t *testing.T) []byte {
	t.Helper()
	q, disk, err := open(t, nil)
	for i := 0; i < 3 && err == nil; i++ {
		_, err = reserve(q)
	}
	content, readErr := vfs.ReadFile(disk.PowerCut(nil), "journal")
	if err != nil || readErr != nil || bytes.Count(content, []byte("\n")) != 4 {
		t.Fatalf("journal %q: %v, %v", content, err, readErr)
	}
	return content
}

func TestTornCommitIsDroppedAtEveryByte(t *testing.T) {
	content := threeCommits(t)
	for size := bytes.IndexByte(content, '\n') + 1; size <= len(content); size++ {
		q, _, err := open(t, content[:size])
		if err != nil {
			t.Fatalf("%d bytes: %v", size, err)
		}
		whole := int64(bytes.Count(content[:size], []byte("\n")) - 1)
		if block, err := reserve(q); err != nil || block.Next != whole*(block.End-block.Next) {
			t.Fatalf("%d bytes: next block %+v, %v", size, block, err)
		}
	}
}

func TestDamageBeforeAGoodCommitIsRefused(t *testing.T) {
	_, _, err := open(t, bytes.Replace(threeCommits(t), []byte(":2000"), []byte(":2001"), 1))
	if err == nil || !strings.Contains(err.Error(), "line 3 is damaged") {
		t.Errorf("got %v", err)
	}
}

func TestFailedSyncAppliesNothingAndEndsCommits(t *testing.T) {
	q, disk, _ := open(t, nil)
	q.Observe(func(r controller.Record) { t.Errorf("applied %+v", r) })
	failure := errors.New("injected")
	disk.Intercept(func(op vfs.Op, _ string) (err error) {
		if op == vfs.OpSync {
			err, failure = failure, nil
		}
		return err
	})
	for range 2 {
		if _, err := reserve(q); !errors.Is(err, kerr.KafkaStorageError) {
			t.Errorf("got %v", err)
		}
	}
}
