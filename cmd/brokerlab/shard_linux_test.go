package main

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-yaml"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/testenv"
)

// jobArguments are those of the last Job in an example, as Kubernetes would expand them.
func jobArguments(t *testing.T, example string, variables ...string) (args []string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("..", "..", "examples", "kubernetes", example))
	if err != nil {
		t.Fatal(err)
	}
	documents := strings.Split(string(text), "\n---\n")
	path, err := yaml.PathString("$.spec.template.spec.containers[0].args")
	if err == nil {
		err = path.Read(strings.NewReader(documents[len(documents)-1]), &args)
	}
	if err != nil {
		t.Fatal(err)
	}
	for i := range args {
		args[i] = strings.NewReplacer(variables...).Replace(args[i])
	}
	return args
}

func TestTheJobsArgumentsRunAndMergeInContainers(t *testing.T) {
	testenv.NeedContainers(t)
	wantNoNewContainerOrImage(t)
	image, network, results := testenv.Image(t), "brokerlab-test-"+rand.Text(), t.TempDir()
	testenv.Docker(t, "network", "create", "--internal", network)
	t.Cleanup(func() { testenv.Docker(t, "network", "rm", network) })
	start := func(options []string, args ...string) string {
		id := testenv.Docker(t, slices.Concat([]string{"run", "--detach", "--network", network}, options, []string{image, "brokerlab"}, args)...)[0]
		t.Cleanup(func() { testenv.Docker(t, "rm", "--force", id) })
		return id
	}
	logs := func(id string) string {
		out, _ := exec.Command("docker", "logs", id).CombinedOutput()
		return string(out)
	}
	wantSuccess := func(id string) {
		if code := testenv.Docker(t, "wait", id)[0]; code != "0" {
			t.Fatalf("exit %s\n%s", code, logs(id))
		}
	}

	broker := start([]string{"--network-alias", "broker"}, "serve", "--listen=0.0.0.0:9092", "--advertise=broker:9092", "--data-dir=/data")
	for deadline := time.Now().Add(time.Minute); !strings.Contains(logs(broker), "kafka://"); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the broker did not start\n%s", logs(broker))
		}
	}
	// As in the manifest: no privileges, and nothing to write to but the volume.
	pod := []string{"--read-only", "--cap-drop", "ALL", "--user", fmt.Sprint(os.Getuid()), "--volume", results + ":/results"}
	startAt := time.Now().Add(5 * time.Second).Format(time.RFC3339)
	var shards []string
	for index := range 3 {
		args := jobArguments(t, "shards.yaml",
			"$(TARGET)", "kafka://broker:9092", "$(RUN_ID)", "big", "$(START_AT)", startAt, "$(JOB_COMPLETION_INDEX)", strconv.Itoa(index))
		shards = append(shards, start(pod, append(args, quick[1:]...)...))
	}
	for _, shard := range shards {
		wantSuccess(shard)
	}
	wantSuccess(start(pod, jobArguments(t, "merge.yaml", "$(RUN_ID)", "big")...))
	r, err := result.Load(filepath.Join(results, "big.merged"))
	if err != nil {
		t.Fatal(err)
	}
	if want := (result.Messages{Sent: 1000, Acked: 1000, Received: 1000, ReadBack: 1000}); r.Messages != want || r.Merge.ApartUS == nil {
		t.Errorf("got %+v from %+v, want %+v", r.Messages, r.Merge, want)
	}
	code, stdout, _ := brokerlab(t, results, "merge", "big/0", "big/2")
	if code != exitInconclusive || !strings.Contains(stdout, "Shard 1/3 is missing") {
		t.Errorf("without a shard: exit %d\n%s", code, stdout)
	}
}
