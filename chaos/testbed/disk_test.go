package testbed_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brokerlab/brokerlab/chaos"
	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/internal/testenv"
)

var _ interface {
	chaos.Wiper
	chaos.Damager
	chaos.DiskFailer
} = (*testbed.Cluster)(nil)

// diskRig writes numbered messages to topics of one partition, with a fresh client for each step.
type diskRig struct {
	*testbed.Cluster
	t   *testing.T
	ctx context.Context
}

func newDiskRig(t *testing.T, o testbed.Options, faults ...chaos.Action) diskRig {
	if o.Faults = faults; o.System == "reference" {
		o.Binary = testenv.Binary(t)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	t.Cleanup(cancel)
	r := diskRig{launch(t, o), t, ctx}
	t.Cleanup(func() {
		select {
		case err := <-r.Crashed():
			t.Errorf("a fault was taken for a crash: %v", err)
		default:
		}
	})
	return r
}

func (r diskRig) client(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(r.Addresses()...), kgo.MetadataMinAge(50*time.Millisecond))...)
	must(r.t, err)
	return client
}

func (r diskRig) create(topic string, configs map[string]*string) {
	client := r.client()
	defer client.Close()
	_, err := kadm.NewClient(client).CreateTopic(r.ctx, 1, int16(len(r.Nodes())), configs, topic)
	must(r.t, err)
}

var syncEach = map[string]*string{"flush.messages": new("1")}

func message(i int) string { return fmt.Sprintf("%01000d", i) }

func (r diskRig) write(topic string, from, to int) {
	r.t.Helper()
	client := r.client(kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerLinger(0), kgo.UnknownTopicRetries(-1))
	defer client.Close()
	for i := from; i < to; i++ {
		must(r.t, client.ProduceSync(r.ctx, &kgo.Record{Topic: topic, Value: []byte(message(i))}).FirstErr())
	}
}

// read returns how many messages a topic has, all of which must be intact and in order.
func (r diskRig) read(topic string) (n int) {
	r.t.Helper()
	client := r.client(kgo.ConsumeTopics(topic), kgo.UnknownTopicRetries(-1))
	defer client.Close()
	must(r.t, client.ProduceSync(r.ctx, &kgo.Record{Topic: topic, Key: []byte("end")}).FirstErr())
	ends, err := kadm.NewClient(client).ListEndOffsets(r.ctx, topic)
	must(r.t, errors.Join(err, ends.Error()))
	for next := int64(0); next < ends[topic][0].Offset; {
		fetches := client.PollFetches(r.ctx)
		must(r.t, fetches.Err())
		for _, record := range fetches.Records() {
			if next = record.Offset + 1; record.Key != nil {
				continue
			}
			if string(record.Value) != message(n) {
				r.t.Fatalf("offset %d of %s is not message %d", record.Offset, topic, n)
			}
			n++
		}
	}
	return n
}

func (r diskRig) damage(action chaos.Action) chaos.Bite {
	r.t.Helper()
	must(r.t, r.Kill(r.ctx, "1"))
	bite, err := r.Damage(r.ctx, "1", chaos.Damage{Action: action, Seed: 1})
	must(r.t, err)
	if r.t.Log(action, bite); !bite.Confirmed {
		r.t.Errorf("%s did not bite", action)
	}
	must(r.t, r.Start(r.ctx, "1"))
	return bite
}

func (r diskRig) checkPowerCut(beforeTheCut func()) {
	r.create("synced", syncEach)
	r.create("unsynced", nil)
	r.write("synced", 0, 20)
	r.write("unsynced", 0, 20)
	beforeTheCut()
	bite := r.damage(chaos.PowerCut)
	if synced, unsynced := r.read("synced"), r.read("unsynced"); synced != 20 || unsynced != 0 || !strings.HasPrefix(bite.Evidence, "discarded") {
		r.t.Errorf("of 20 messages each, %d synced and %d unsynced ones are left, after %q", synced, unsynced, bite.Evidence)
	}
}

// checkFailure needs the topic of checkPowerCut, with so many messages. It adds one.
func (r diskRig) checkFailure(f chaos.DiskFailure, messages int, want ...string) {
	heal, err := r.FailDisk(r.ctx, "1", f)
	must(r.t, err)
	client := r.client(kgo.DisableIdempotentWrite(), kgo.RecordRetries(0), kgo.RecordDeliveryTimeout(time.Minute))
	defer client.Close()
	began := time.Now()
	err = client.ProduceSync(r.ctx, &kgo.Record{Topic: "synced", Key: []byte("trial")}).FirstErr()
	if took := time.Since(began); (err == nil) != (f.Action == chaos.SlowSync) || took < f.Delay {
		r.t.Errorf("under %s a write took %v, and gave %v", f.Action, took, err)
	}
	bite, err := heal(r.ctx)
	must(r.t, err)
	r.t.Log(f.Action, bite)
	for _, words := range want {
		if !bite.Confirmed || !strings.Contains(bite.Evidence, words) {
			r.t.Errorf("%s: %+v lacks %q", f.Action, bite, words)
		}
	}
	r.write("synced", messages, messages+1)
	if got := r.read("synced"); got != messages+1 {
		r.t.Errorf("after %s, %d of %d messages are left", f.Action, got, messages+1)
	}
}

func TestAPowerCutLosesOnlyWhatWasNotSynced(t *testing.T) {
	r := newDiskRig(t, testbed.Options{System: "reference"}, chaos.PowerCut)
	r.checkPowerCut(func() {
		// A kill neither loses a write nor makes it durable.
		must(t, r.Kill(r.ctx, "1"))
		must(t, r.Start(r.ctx, "1"))
		if got := r.read("unsynced"); got != 20 {
			t.Errorf("a kill left %d of 20 messages", got)
		}
	})
	r.write("unsynced", 0, 50)
	r.damage(chaos.TornWrite)
	if synced, unsynced := r.read("synced"), r.read("unsynced"); synced != 20 || unsynced == 50 {
		t.Errorf("a torn write left %d of 20 synced messages, and %d of 50 unsynced ones", synced, unsynced)
	}
}

func TestANodeComesBackFromEachFailureOfItsDisk(t *testing.T) {
	testenv.NeedRoot(t)
	r := newDiskRig(t, testbed.Options{System: "reference"}, chaos.DiskFull, chaos.PowerCut)
	r.checkPowerCut(func() {})
	r.checkFailure(chaos.DiskFailure{Action: chaos.DiskFull}, 20, "ENOSPC")
	r.checkFailure(chaos.DiskFailure{Action: chaos.IOError}, 21, "EIO", "started")
	r.checkFailure(chaos.DiskFailure{Action: chaos.SlowSync, Delay: 200 * time.Millisecond}, 22, "slowed")
}

func TestApacheKafkaOnADiskThatFails(t *testing.T) {
	testenv.NeedKafka(t)
	testenv.NeedRoot(t)
	r := newDiskRig(t, testbed.Options{System: "kafka", QuickStart: true}, chaos.PowerCut, chaos.DiskFull)
	r.checkPowerCut(func() {})
	r.checkFailure(chaos.DiskFailure{Action: chaos.DiskFull}, 20, "ENOSPC", "started")
	must(t, r.Kill(r.ctx, "1"))
	must(t, r.Wipe(r.ctx, "1"))
	must(t, r.Start(r.ctx, "1"))
	// This fails if the topic is still there.
	r.create("synced", nil)
}

func TestAWipedNodeStartsEmpty(t *testing.T) {
	r := newDiskRig(t, testbed.Options{System: "reference"}, chaos.Wipe, chaos.PowerCut)
	r.create("t", syncEach)
	r.write("t", 0, 3)
	if err := r.Wipe(r.ctx, "1"); err == nil {
		t.Error("a running node was wiped")
	}
	must(t, r.Kill(r.ctx, "1"))
	must(t, r.Wipe(r.ctx, "1"))
	r.damage(chaos.PowerCut)
	r.create("t", nil)
	if got := r.read("t"); got != 0 {
		t.Errorf("%d messages are left", got)
	}
}

func TestADiskFaultThatWasNotAskedForIsRefused(t *testing.T) {
	r := newDiskRig(t, testbed.Options{System: "reference"})
	_, failErr := r.FailDisk(r.ctx, "1", chaos.DiskFailure{Action: chaos.DiskFull})
	must(t, r.Kill(r.ctx, "1"))
	_, cutErr := r.Damage(r.ctx, "1", chaos.Damage{Action: chaos.PowerCut})
	if !errors.Is(failErr, errors.ErrUnsupported) || !errors.Is(cutErr, errors.ErrUnsupported) {
		t.Errorf("got %v and %v", failErr, cutErr)
	}
}

func TestWithoutRootOnlyTheFaultsThatNeedAMountAreRefused(t *testing.T) {
	if runtime.GOOS == "linux" && os.Geteuid() == 0 {
		t.Skip("root can mount")
	}
	for _, fault := range []chaos.Action{chaos.Wipe, chaos.FlipBit, chaos.TruncateFile, chaos.PowerCut, chaos.TornWrite, chaos.DiskFull, chaos.IOError, chaos.SlowSync} {
		fails := fault == chaos.DiskFull || fault == chaos.IOError || fault == chaos.SlowSync
		for system, refused := range map[string]bool{"reference": fails, "kafka": fails || fault == chaos.PowerCut || fault == chaos.TornWrite} {
			err := testbed.Validate(testbed.Options{System: system, Faults: []chaos.Action{fault}})
			if (err != nil) != refused || refused && !strings.Contains(err.Error(), string(fault)+" needs Linux, root and /dev/fuse") {
				t.Errorf("%s on %s: %v", fault, system, err)
			}
		}
	}
}

func TestANodeThatItsDiskDrivesToExitHasNotCrashed(t *testing.T) {
	testenv.NeedRoot(t)
	r := newDiskRig(t, testbed.Options{System: "reference", Nodes: 3}, chaos.IOError)
	heal, err := r.FailDisk(r.ctx, "3", chaos.DiskFailure{Action: chaos.IOError})
	must(t, err)
	// It cannot store the metadata of a new topic. The reply may be lost with it.
	client := r.client(kgo.RequestRetries(0))
	defer client.Close()
	for i := 0; listening(r.Addresses()[2]) && r.ctx.Err() == nil; i++ {
		_, _ = kadm.NewClient(client).CreateTopic(r.ctx, 1, 1, nil, fmt.Sprint("t", i))
	}
	if bite, err := heal(r.ctx); err != nil || !bite.Confirmed || !listening(r.Addresses()[2]) {
		t.Errorf("healing gave %+v and %v", bite, err)
	}
}

func TestDamageToALogIsFoundAndANodeThatRefusesToStartSaysWhy(t *testing.T) {
	dir := t.TempDir()
	r := newDiskRig(t, testbed.Options{System: "reference", Dir: dir, LogDir: t.TempDir()})
	r.create("t", nil)
	left := 0
	for _, action := range []chaos.Action{chaos.FlipBit, chaos.TruncateFile} {
		written := left + 20
		r.write("t", left, written)
		bite := r.damage(action)
		if left = r.read("t"); left == written || !strings.Contains(bite.Evidence, ".log") {
			t.Errorf("%d of %d messages are left after: %s", left, written, bite.Evidence)
		}
	}

	must(t, r.Kill(r.ctx, "1"))
	bite, err := r.Damage(r.ctx, "1", chaos.Damage{Action: chaos.FlipBit})
	must(t, err)
	identity, _ := filepath.Glob(filepath.Join(dir, "*", "node-1", "brokerlab.json"))
	must(t, os.Truncate(identity[0], 1))
	if err := r.Start(r.ctx, "1"); err == nil || !strings.Contains(err.Error(), bite.Evidence) || !strings.Contains(err.Error(), "brokerlab.json is damaged") {
		t.Errorf("got %v", err)
	}
}
