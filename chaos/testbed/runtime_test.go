package testbed_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brokerlab/brokerlab/chaos"
	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/internal/testenv"
)

var quickSessions = map[string]string{"broker.session.timeout.ms": "1500", "broker.heartbeat.interval.ms": "100"}

func saveTarget(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "target.yaml")
	must(t, os.WriteFile(path, []byte(text), 0o666))
	return path
}

// checkLives takes one node of the reference broker through every way to end.
func checkLives(t *testing.T, o testbed.Options) diskRig {
	o.System, o.Faults, o.Dir, o.LogDir = "reference", append(o.Faults, chaos.PowerCut), t.TempDir(), t.TempDir()
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	t.Cleanup(cancel)
	r := diskRig{launch(t, o), t, ctx}
	restart := func(end func(context.Context, string) error) {
		must(t, end(ctx, "1"))
		if listening(r.Addresses()[0]) {
			t.Error("a node that is down still listens")
		}
		must(t, r.Start(ctx, "1"))
	}
	r.checkPowerCut(func() {
		// A kill neither loses a write nor makes it durable.
		if restart(r.Kill); r.read("unsynced") != 20 {
			t.Error("a kill lost messages")
		}
	})
	r.write("unsynced", 0, 5)
	restart(r.Stop)
	if r.damage(chaos.PowerCut); r.read("unsynced") != 5 {
		t.Error("a stop did not sync")
	}
	restart(func(ctx context.Context, node string) error { return errors.Join(r.Kill(ctx, node), r.Wipe(ctx, node)) })
	r.create("synced", nil)

	log, err := os.ReadFile(filepath.Join(o.LogDir, "node-1.log"))
	must(t, err)
	if lives, clean := strings.Count(string(log), "msg=serving"), strings.Count(string(log), "after_clean_stop=true"); lives != 6 || clean != 1 {
		t.Errorf("the log has %d of 6 lives, and %d of 1 after a clean stop:\n%s", lives, clean, log)
	}
	select {
	case err := <-r.Crashed():
		t.Errorf("a fault was taken for a crash: %v", err)
	default:
	}
	return r
}

func TestANodeInProcessEndsAsAProcessWould(t *testing.T) { checkLives(t, testbed.Options{}) }

func TestALeaderInProcessCanBeIsolated(t *testing.T) {
	isolateTheLeader(t, testbed.Options{System: "reference", Settings: quickSessions})
}

func TestANodeInAContainerEndsAsAProcessWould(t *testing.T) {
	testenv.NeedContainers(t)
	r := checkLives(t, testbed.Options{Runtime: "container", Binary: testenv.Binary(t), Faults: []chaos.Action{chaos.Pause}})
	answers := func(patience time.Duration) bool {
		client := r.client(kgo.RequestRetries(0))
		defer client.Close()
		ctx, cancel := context.WithTimeout(r.ctx, patience)
		defer cancel()
		return client.Ping(ctx) == nil
	}
	if must(t, r.Pause(r.ctx, "1")); answers(200 * time.Millisecond) {
		t.Error("a paused node answers")
	}
	if must(t, errors.Join(r.Resume(r.ctx, "1"), r.Resume(r.ctx, "1"))); !answers(time.Minute) {
		t.Error("a resumed node does not answer")
	}
	for _, end := range []func(context.Context, string) error{r.Stop, r.Kill} {
		must(t, errors.Join(r.Pause(r.ctx, "1"), end(r.ctx, "1"), r.Start(r.ctx, "1")))
	}
}

func TestALeaderInAContainerCanBeIsolated(t *testing.T) {
	testenv.NeedContainers(t)
	t.Run("on the reference broker", func(t *testing.T) {
		isolateTheLeader(t, testbed.Options{System: "reference", Runtime: "container", Image: testenv.Image(t), Settings: quickSessions})
	})
	t.Run("from a target file, with a setup and a script beside it", func(t *testing.T) {
		if os.Geteuid() != 0 {
			t.Skip("entering a container's network needs root")
		}
		file := saveTarget(t, `
image: `+testenv.Image(t, "sh", "sleep")+`
ports: [peer]
peers: {all: "${id}=${host}:${port.peer}"}
setup: [sh, -c, "echo ${id} >id"]
command: [./start, "--listen=${host}:${port}", "--peers=${peers.all}", "--set=${settings}"]
`)
		must(t, os.WriteFile(filepath.Join(filepath.Dir(file), "start"), []byte("#!/bin/sh\nread id <id; brokerlab serve --node-id $id \"$@\"\n"), 0o777))
		isolateTheLeader(t, testbed.Options{File: file, Settings: quickSessions})
	})
}

func TestAContainerKeepsItsAddressAndDataBehindProxies(t *testing.T) {
	testenv.NeedContainers(t)
	if os.Geteuid() != 0 {
		t.Skip("entering a container's network needs root")
	}
	// With no command, the image's own runs.
	file := saveTarget(t, "image: "+testenv.Image(t, "sh", "sleep")+"\nenv: {ARGUMENTS: '--listen=${host}:${port} --data-dir=${dir}'}")
	r := newDiskRig(t, testbed.Options{File: file}, chaos.DropReply)
	r.create("t", nil)
	r.write("t", 0, 2)
	must(t, errors.Join(r.Kill(r.ctx, "1"), r.Start(r.ctx, "1")))
	heal, err := r.Intercept(r.ctx, chaos.Interception{Action: chaos.DropReply, Nodes: r.Nodes(), Request: "Produce", Count: 1})
	must(t, err)
	r.write("t", 2, 4)
	if bite, err := heal(r.ctx); err != nil || !bite.Confirmed || r.read("t") != 4 {
		t.Errorf("got %+v and %v, and not all 4 messages", bite, err)
	}
}

func TestAContainerImageThatCannotBeHadIsNamed(t *testing.T) {
	testenv.NeedContainers(t)
	registry := httptest.NewServer(http.NotFoundHandler())
	defer registry.Close()
	image := registry.Listener.Addr().String() + "/none:1"
	_, err := testbed.Launch(t.Context(), testbed.Options{System: "kafka", Runtime: "container", Image: image, Dir: t.TempDir(), LogDir: t.TempDir()})
	if want := fmt.Sprintf("getting the image %q", image); !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestWhatARuntimeCannotDoIsRefusedByName(t *testing.T) {
	// No other engine may stand in for the one that is named.
	t.Setenv("DOCKER_HOST", "unix://"+filepath.Join(t.TempDir(), "s"))
	plain, imageOnly := saveTarget(t, "command: [go, '${port}']"), saveTarget(t, "image: i\nenv: {P: '${port}'}")
	for want, o := range map[string]testbed.Options{
		`no runtime "vm"`:                         {System: "reference", Runtime: "vm"},
		"add --runtime container":                 {System: "reference", Image: "i"},
		"pause needs nodes that are processes":    {System: "reference", Faults: []chaos.Action{chaos.Kill, chaos.Pause}},
		"io-error needs nodes that are processes": {System: "reference", Faults: []chaos.Action{chaos.IOError}},
		"disk-full needs a FUSE mount":            {System: "reference", Runtime: "container", Faults: []chaos.Action{chaos.PowerCut, chaos.DiskFull}},
		"power-cut needs a FUSE mount":            {System: "kafka", Runtime: "container", Faults: []chaos.Action{chaos.PowerCut}},
		"no Docker engine answers at DOCKER_HOST": {System: "kafka", Runtime: "container"},
		"add the key image":                       {File: plain, Runtime: "container"},
		"has only an image":                       {File: imageOnly, Runtime: "process"},
		"where to keep its data":                  {File: imageOnly},
	} {
		o.Dir, o.LogDir = t.TempDir(), t.TempDir()
		_, err := testbed.Launch(t.Context(), o)
		if !strings.Contains(fmt.Sprint(err), want) || errors.Is(err, errors.ErrUnsupported) != (o.Faults != nil) {
			t.Errorf("got %v, want %s", err, want)
		}
		if left, _ := os.ReadDir(o.Dir); len(left) > 0 {
			t.Errorf("after %q, %v is left", want, left)
		}
	}
}

func TestLightPackagesDoNotCompileTheDockerClient(t *testing.T) {
	for pkg, want := range map[string]bool{"broker/brokertest": false, "linearizability": false, "chaos": false, "chaos/testbed": true} {
		out, err := exec.Command("go", "list", "-deps", "github.com/brokerlab/brokerlab/"+pkg).Output()
		must(t, err)
		for _, module := range []string{"github.com/moby/", "github.com/testcontainers/"} {
			if got := strings.Contains(string(out), module); got != want {
				t.Errorf("that %s compiles %s is %v", pkg, module, got)
			}
		}
	}
}
