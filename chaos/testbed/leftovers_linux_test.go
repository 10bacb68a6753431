package testbed_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/chaos"
	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/internal/testenv"
)

// site is a state folder and a place for data that only one test uses.
type site struct {
	t          *testing.T
	state, dir string
	contained  bool
	// before is what the engine held when the test began.
	before []string
}

func newSite(t *testing.T, contained bool) *site {
	s := &site{t: t, state: t.TempDir(), dir: t.TempDir(), contained: contained}
	t.Setenv("XDG_STATE_HOME", s.state)
	s.before = s.onEngine()
	return s
}

func (s *site) place(o testbed.Options) testbed.Options {
	o.Dir, o.LogDir = s.dir, s.t.TempDir()
	return o
}

func (s *site) onEngine() []string {
	if !s.contained {
		return nil
	}
	return slices.Concat(testenv.Docker(s.t, "ps", "-aq"), testenv.Docker(s.t, "images", "-aq"), testenv.Docker(s.t, "volume", "ls", "-q"))
}

// processes returns those that work in the site's folder, as a node and its children do, even in a container.
func (s *site) processes() (found []string) {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		if dir, _ := os.Readlink(link); strings.HasPrefix(dir, s.dir+"/") {
			found = append(found, link)
		}
	}
	return found
}

func (s *site) left() []string {
	folders, _ := filepath.Glob(filepath.Join(s.dir, "*"))
	manifests, _ := filepath.Glob(filepath.Join(s.state, "brokerlab", "runs", "*"))
	made := slices.DeleteFunc(s.onEngine(), func(id string) bool { return slices.Contains(s.before, id) })
	return slices.Concat(s.processes(), folders, manifests, made)
}

func (s *site) wantNothingLeft(after string) {
	s.t.Helper()
	// A killed child of a script is nobody's to wait for.
	s.await("the processes to end", func() bool { return len(s.processes()) == 0 })
	if left := slices.Concat(s.left(), watchdogsOf(os.Getpid())); len(left) > 0 {
		s.t.Fatalf("after %s, these are left: %v", after, left)
	}
}

func (s *site) await(what string, done func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("waited in vain for %s; there are %v", what, s.left())
		}
	}
}

func (s *site) nextRun() {
	must(s.t, launch(s.t, s.place(testbed.Options{System: "reference"})).Close())
}

func watchdogsOf(parent int) (pids []string) {
	paths, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, path := range paths {
		if status, _ := os.ReadFile(path); strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", parent)) {
			if command, _ := os.ReadFile(filepath.Join(filepath.Dir(path), "cmdline")); strings.Contains(string(command), "brokerlab-watchdog") {
				pids = append(pids, filepath.Base(filepath.Dir(path)))
			}
		}
	}
	return pids
}

// TestAnotherRun is the other process of the tests here. It pauses its first
// node, kills its last, and holds the cluster until its input ends.
func TestAnotherRun(t *testing.T) {
	var o testbed.Options
	if json.Unmarshal([]byte(os.Getenv("ANOTHER_RUN")), &o) != nil {
		t.Skip("other tests start this one")
	}
	testbed.RewindPorts()
	cluster := launch(t, o)
	must(t, cluster.Pause(t.Context(), "1"))
	must(t, cluster.Kill(t.Context(), "3"))
	fmt.Println(cluster.URL())
	_, _ = io.Copy(io.Discard, os.Stdin)
	must(t, cluster.Resume(t.Context(), "1"))
	must(t, cluster.Start(t.Context(), "3"))
}

func (s *site) anotherRun(o testbed.Options) (run *exec.Cmd, input io.Closer, url string) {
	o.Nodes = 3
	options, err := json.Marshal(s.place(o))
	must(s.t, err)
	run = exec.CommandContext(s.t.Context(), os.Args[0], "-test.run=^TestAnotherRun$")
	run.Env = append(os.Environ(), "ANOTHER_RUN="+string(options))
	input, err = run.StdinPipe()
	must(s.t, err)
	output, err := run.StdoutPipe()
	must(s.t, err)
	must(s.t, run.Start())
	lines := bufio.NewReader(output)
	if url, _ = lines.ReadString('\n'); !strings.HasPrefix(url, "kafka://") {
		rest, _ := io.ReadAll(lines)
		s.t.Fatalf("the other run said %s%s", url, rest)
	}
	return run, input, url
}

// scripted is a cluster whose brokers are the children of a script, which does not exec them.
func scripted(t *testing.T, program, more string) testbed.Options {
	return testbed.Options{File: saveTarget(t, more+`
ports: [peer]
peers: {all: "${id}=${host}:${port.peer}"}
command: [sh, -c, 'trap "" HUP; "$0" serve --listen ${host}:${port} --node-id ${id} --peers ${peers.all}; exit', `+program+`]
`)}
}

func (s *site) checkKilledRun(o testbed.Options) {
	run, _, _ := s.anotherRun(o)
	if len(s.processes()) < 4 {
		s.t.Fatalf("two nodes and their parents should be running, but there are %v", s.left())
	}
	must(s.t, run.Process.Kill())
	_ = run.Wait()
	s.await("the nodes to die with their run", func() bool { return len(s.processes()) == 0 })
	if len(s.left()) < 2 {
		s.t.Fatalf("the data and the manifest should be left for the next run, but there are %v", s.left())
	}
	s.nextRun()
	s.wantNothingLeft("a kill and the next run")

	run, _, _ = s.anotherRun(o)
	watchdog, err := strconv.Atoi(watchdogsOf(run.Process.Pid)[0])
	must(s.t, err)
	must(s.t, syscall.Kill(watchdog, syscall.SIGKILL))
	must(s.t, run.Process.Kill())
	if _ = run.Wait(); len(s.processes()) == 0 {
		s.t.Fatal("without the watchdog, some should have survived")
	}
	s.nextRun()
	s.wantNothingLeft("a kill of the run and its watchdog, and the next run")
}

func TestNodesDieWithAKilledRunAndTheNextClearsTheRest(t *testing.T) {
	newSite(t, false).checkKilledRun(scripted(t, testenv.Binary(t), ""))
}

func TestContainersDieWithAKilledRunAndTheNextClearsTheRest(t *testing.T) {
	testenv.NeedContainers(t)
	newSite(t, true).checkKilledRun(testbed.Options{System: "reference", Runtime: "container", Binary: testenv.Binary(t)})
}

// checkInterruptions cancels a launch later and later, until one gets through.
func (s *site) checkInterruptions(o testbed.Options, first time.Duration) {
	for after := time.Duration(0); ; after = max(first, after*3/2) {
		ctx, cancel := context.WithTimeout(s.t.Context(), after)
		cluster, err := testbed.Launch(ctx, s.place(o))
		interrupted := ctx.Err() != nil
		if cancel(); err == nil {
			must(s.t, cluster.Close())
		} else if !interrupted {
			s.t.Fatal(err)
		}
		if s.wantNothingLeft(fmt.Sprint("an interruption at ", after)); err == nil {
			return
		}
	}
}

func TestALaunchThatIsInterruptedLeavesNothing(t *testing.T) {
	o := scripted(t, testenv.Binary(t), "nodes: 3\nsetup: [sh, -c, 'sleep 60 & sleep 0.02']")
	newSite(t, false).checkInterruptions(o, 2*time.Millisecond)
	newSite(t, false).checkInterruptions(testbed.Options{System: "reference", Nodes: 3, Faults: []chaos.Action{chaos.Cut}}, 2*time.Millisecond)
}

func TestALaunchOfContainersThatIsInterruptedLeavesNothing(t *testing.T) {
	testenv.NeedContainers(t)
	newSite(t, true).checkInterruptions(testbed.Options{System: "reference", Nodes: 2, Runtime: "container", Binary: testenv.Binary(t)}, 200*time.Millisecond)
}

func (s *site) checkFailedStart(image string) {
	for command, want := range map[string]string{
		`[sh, -c, 'test ${id} = 2 || sleep 600; echo no port ${port}; exit 3']`: `node 2 ended (exit status 3) after logging "no port`,
		`['${dir}/missing', '${port}']`:                                         "missing",
	} {
		file := saveTarget(s.t, image+"\nnodes: 3\ncommand: "+command)
		if _, err := testbed.Launch(s.t.Context(), s.place(testbed.Options{File: file})); !strings.Contains(fmt.Sprint(err), want) {
			s.t.Errorf("got %v, want %s", err, want)
		}
		s.wantNothingLeft("a failed start")
	}
}

func TestANodeThatFailsToStartLeavesNothing(t *testing.T) { newSite(t, false).checkFailedStart("") }

func TestAContainerThatFailsToStartLeavesNothing(t *testing.T) {
	testenv.NeedContainers(t)
	image := testenv.Image(t, "sh", "sleep")
	newSite(t, true).checkFailedStart("image: " + image)
}

// checkSideBySide has both runs try the same ports, while a node of the first is down.
func (s *site) checkSideBySide(o testbed.Options) {
	first, firstInput, firstURL := s.anotherRun(o)
	held := s.left()
	second, secondInput, secondURL := s.anotherRun(o)
	for address := range strings.SplitSeq(strings.TrimSpace(strings.TrimPrefix(firstURL, "kafka://")), ",") {
		if strings.Contains(secondURL, address) {
			s.t.Errorf("both runs have %s", address)
		}
	}
	must(s.t, secondInput.Close())
	must(s.t, second.Wait())
	if now := s.left(); !slices.Equal(now, held) {
		s.t.Errorf("the first run had %v, and after the second there are %v", held, now)
	}
	must(s.t, firstInput.Close())
	must(s.t, first.Wait())
	s.wantNothingLeft("two runs")
}

func TestTwoRunsDoNotDisturbEachOther(t *testing.T) {
	newSite(t, false).checkSideBySide(testbed.Options{System: "reference", Binary: testenv.Binary(t)})
}

func TestTwoRunsInContainersDoNotDisturbEachOther(t *testing.T) {
	testenv.NeedContainers(t)
	newSite(t, true).checkSideBySide(testbed.Options{System: "reference", Runtime: "container", Binary: testenv.Binary(t)})
}
