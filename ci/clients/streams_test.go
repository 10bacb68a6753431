package clients

import (
	"context"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/internal/testenv"
)

const (
	// streamsPatience bounds each wait, on a machine that is busy with other tests.
	streamsPatience = 3 * time.Minute
	// stride is how many more words are counted between one fault and the next.
	stride = 300
)

func TestKafkaStreamsCountsExactlyWhileItAndANodeAreKilled(t *testing.T) {
	testenv.NeedKafka(t)
	cluster, err := testbed.Launch(t.Context(), testbed.Options{
		System: "reference", Nodes: 3, Binary: testenv.Binary(t), Dir: t.TempDir(), LogDir: t.TempDir(),
		Settings: map[string]string{"min.insync.replicas": "2", "group.initial.rebalance.delay.ms": "0"},
	})
	must(t, err)
	t.Cleanup(func() { _ = cluster.Close() })
	admin := kadm.NewClient(connect(t, cluster))
	for _, topic := range []string{"words", "counts"} {
		_, err := admin.CreateTopic(t.Context(), 3, 3, nil, topic)
		must(t, err)
	}
	app := &wordCount{t: t, brokers: strings.Join(cluster.Addresses(), ","), dir: t.TempDir()}
	app.start()
	defer app.close()
	words := feed(t, connect(t, cluster))
	defer words.stop()
	committed, written := follow(t, cluster, kgo.ReadCommitted()), follow(t, cluster, kgo.ReadUncommitted())

	// midStream lets the count go on, and strikes when a transaction has output that is not committed.
	midStream := func(what string, strike func()) {
		from := committed.total.Load()
		app.await("words to be counted before "+what, func() bool { return committed.total.Load() >= from+stride })
		ahead := written.total.Load() - committed.total.Load()
		app.await("a transaction to be open before "+what, func() bool {
			now := written.total.Load() - committed.total.Load()
			ahead = min(ahead, now)
			return now > ahead
		})
		strike()
		counted, sent := committed.total.Load(), words.total.Load()
		if t.Logf("%s with %d of %d words counted", what, counted, sent); counted >= sent {
			t.Errorf("no work was left at %s", what)
		}
	}
	midStream("the application's kill", app.kill)
	app.start()
	var node string
	midStream("the kill of its transactions' coordinator", func() {
		node = coordinatorOfTransactions(t, cluster, admin)
		must(t, cluster.Kill(t.Context(), node))
	})
	midStream("the application's kill while that node is down", app.kill)
	must(t, cluster.Start(t.Context(), node))
	app.start()

	from := committed.total.Load()
	app.await("the count to go on", func() bool { return committed.total.Load() >= from+stride })
	words.stop()
	app.await("every word to be counted", func() bool { return committed.total.Load() >= words.total.Load() })
	// A word that was counted twice would show by now, or be work that is still to do.
	app.await("the application to have nothing left", func() bool { return caughtUp(t.Context(), admin) })
	ends, err := admin.ListEndOffsets(t.Context(), "counts")
	must(t, err)
	app.await("the counts to be read to their end", func() bool { return committed.reached(ends) })
	committed.stop()
	if committed.misstep != "" || !maps.Equal(committed.byWord, words.byWord) {
		t.Errorf("%s\ncounted %v\nsent    %v", committed.misstep, committed.byWord, words.byWord)
	}
	t.Logf("%d words were counted, and %d counts aborted", committed.total.Load(), written.total.Load()-committed.total.Load())
	select {
	case err := <-cluster.Crashed():
		t.Error(err)
	default:
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t *testing.T, cluster *testbed.Cluster, options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(cluster.Addresses()...), kgo.MetadataMinAge(100*time.Millisecond))...)
	must(t, err)
	t.Cleanup(client.Close)
	return client
}

// coordinatorOfTransactions returns the node that has the application's one transactional id.
func coordinatorOfTransactions(t *testing.T, cluster *testbed.Cluster, admin *kadm.Client) string {
	listed, err := admin.ListTransactions(t.Context(), nil, nil)
	if err != nil || len(listed) != 1 {
		t.Fatalf("want one transactional id, got %v, %v", listed, err)
	}
	return cluster.Nodes()[listed.Sorted()[0].Coordinator-1]
}

// caughtUp reports whether the application has committed all of its input and of its repartition topic.
func caughtUp(ctx context.Context, admin *kadm.Client) bool {
	lags, err := admin.Lag(ctx, "word-count")
	lag := lags["word-count"].Lag
	return err == nil && lags.Ok() && len(lag) == 2 && lag.Total() == 0
}

// wordCount is testdata/WordCount.java, through all its processes.
type wordCount struct {
	t            *testing.T
	brokers, dir string
	process      *exec.Cmd
	exited       chan struct{}
}

func (w *wordCount) logName() string { return filepath.Join(w.dir, "log") }

func (w *wordCount) start() {
	log, err := os.OpenFile(w.logName(), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	must(w.t, err)
	defer func() { _ = log.Close() }()
	// RocksDB unpacks its library into the temporary folder, and a killed process leaves it there.
	process := exec.CommandContext(w.t.Context(), "java", "-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData",
		"-Djava.io.tmpdir="+w.dir, "-Dlog4j2.level=INFO", "-cp", filepath.Join(os.Getenv("KAFKA_HOME"), "libs", "*"),
		filepath.Join("testdata", "WordCount.java"), w.brokers, filepath.Join(w.dir, "state"))
	process.Stdout, process.Stderr = log, log
	_, err = process.StdinPipe()
	must(w.t, err)
	must(w.t, process.Start())
	exited := make(chan struct{})
	w.process, w.exited = process, exited
	go func() {
		_ = process.Wait() // any exit but by kill fails the test
		close(exited)
	}()
}

func (w *wordCount) kill() {
	must(w.t, w.process.Process.Kill())
	<-w.exited
}

// close shows the end of the log if the test has failed.
func (w *wordCount) close() {
	_ = w.process.Process.Kill() // it may have exited
	<-w.exited
	if log, _ := os.ReadFile(w.logName()); w.t.Failed() {
		lines := strings.SplitAfter(string(log), "\n")
		w.t.Logf("the application's log ends:\n%s", strings.Join(lines[max(len(lines)-maxShownLines, 0):], ""))
	}
}

func (w *wordCount) await(what string, holds func() bool) {
	w.t.Helper()
	for deadline := time.After(streamsPatience); !holds(); {
		select {
		case <-w.exited:
			w.t.Fatalf("the application ended (%v) during the wait for %s", w.process.ProcessState, what)
		case <-deadline:
			w.t.Fatalf("waited in vain for %s", what)
		case <-time.After(20 * time.Millisecond):
		}
	}
}
