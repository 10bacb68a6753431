package manifest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

const someID = "0123456789abcdef"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func noEngine(context.Context, string, string) error { return errors.New("no engine answers") }

func TestOnlyADeadRunIsClearedAndAnEngineThatIsDownIsTriedAgain(t *testing.T) {
	dir := t.TempDir()
	m, err := Create(dir)
	must(t, err)
	data, err := m.MakeFolder(t.TempDir())
	must(t, errors.Join(err, m.AddEngine("there")))
	var cleared []string
	engine := func(_ context.Context, address, id string) error {
		cleared = append(cleared, address, id)
		return nil
	}
	if Sweep(t.Context(), dir, engine); !exists(data) || cleared != nil {
		t.Fatal("a live run was cleared")
	}
	m.Close(false)
	if Sweep(t.Context(), dir, noEngine); exists(data) || !exists(m.file.Name()) {
		t.Fatal("the data should be gone, and the manifest kept for the engine")
	}
	if Sweep(t.Context(), dir, engine); exists(m.file.Name()) || !slices.Equal(cleared, []string{"there", m.ID()}) {
		t.Errorf("the engine was asked %v, and that the manifest is left is %v", cleared, exists(m.file.Name()))
	}
}

func TestAManifestCannotDeleteWhatIsNotItsRuns(t *testing.T) {
	root := t.TempDir()
	precious, otherRuns, link := filepath.Join(root, "precious"), filepath.Join(root, "data-fedcba9876543210"), filepath.Join(root, folderOf(someID))
	must(t, errors.Join(os.Mkdir(precious, 0o777), os.Mkdir(otherRuns, 0o777), os.Symlink(precious, link)))
	relative := filepath.Join(precious, folderOf(someID))
	must(t, os.Mkdir(relative, 0o777))
	t.Chdir(precious)
	for _, folder := range []string{precious, otherRuns, link, link + "/", link + "/..", folderOf(someID), root} {
		dir := t.TempDir()
		path := filepath.Join(dir, someID+extension)
		must(t, os.WriteFile(path, fmt.Appendf(nil, `{"version":1,"folder":%q}`, folder), 0o600))
		if Sweep(t.Context(), dir, noEngine); !exists(relative) || !exists(otherRuns) || !exists(link) || exists(path) {
			t.Fatalf("a manifest that lists %s did harm, or stayed", folder)
		}
	}
}

func TestADamagedManifestIsUsedAsFarAsItGoes(t *testing.T) {
	for text, cleared := range map[string]bool{
		"\x00\xff\n%s\n{\"version\":1,\"proc": true,
		"%s\n" + strings.Repeat("x", 1<<20):   true,
		"%s\n{\"version\":2}\n":               false,
	} {
		dir, data := t.TempDir(), filepath.Join(t.TempDir(), folderOf(someID))
		path, stranger := filepath.Join(dir, someID+extension), filepath.Join(dir, "notes.jsonl")
		content := fmt.Appendf(nil, text, fmt.Sprintf(`{"version":1,"folder":%q}`, data))
		must(t, errors.Join(os.Mkdir(data, 0o777), os.WriteFile(path, content, 0o600), os.WriteFile(stranger, nil, 0o600)))
		if Sweep(t.Context(), dir, noEngine); exists(data) == cleared || exists(path) == cleared || !exists(stranger) {
			t.Errorf("after %.30q, that the data is left is %v, and the manifest %v", text, exists(data), exists(path))
		}
	}
}

func TestAProcessMustBeBothListedAndMarked(t *testing.T) {
	dir := t.TempDir()
	m, err := Create(dir)
	must(t, err)
	start := func(listed bool, mark string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", "echo; read line")
		cmd.Env, cmd.SysProcAttr = []string{mark}, &syscall.SysProcAttr{Setpgid: true}
		_, inErr := cmd.StdinPipe()
		out, outErr := cmd.StdoutPipe()
		must(t, errors.Join(inErr, outErr, cmd.Start()))
		_, err := out.Read(make([]byte, 1))
		if must(t, err); listed {
			must(t, m.AddGroup(cmd.Process.Pid))
		}
		return cmd
	}
	want := map[*exec.Cmd]syscall.Signal{
		start(true, m.Mark()):       syscall.SIGKILL,
		start(true, markOf(someID)): syscall.SIGTERM,
		start(false, m.Mark()):      syscall.SIGTERM,
	}
	m.Close(false)
	Sweep(t.Context(), dir, noEngine)
	for cmd, signal := range want {
		must(t, cmd.Process.Signal(syscall.SIGTERM))
		if _ = cmd.Wait(); cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() != signal {
			t.Errorf("the process with %s got %v, want %v", cmd.Env, cmd.ProcessState, signal)
		}
	}
}

func TestASweepDoesNotTakeAManifestThatIsBeingMade(t *testing.T) {
	dir := t.TempDir()
	ctx, stop := context.WithCancel(t.Context())
	var sweeping sync.WaitGroup
	defer sweeping.Wait()
	defer stop()
	sweeping.Go(func() {
		for ctx.Err() == nil {
			Sweep(ctx, dir, noEngine)
		}
	})
	for range 500 {
		m, err := Create(dir)
		if must(t, err); !exists(m.file.Name()) {
			t.Fatal("a live run has no manifest")
		}
		m.Close(true)
	}
}

func TestAFolderThatOthersCanWriteToIsNotTrusted(t *testing.T) {
	state, temp := t.TempDir(), t.TempDir()
	t.Setenv("XDG_STATE_HOME", state)
	t.Setenv("TMPDIR", temp)
	for _, parent := range []string{state, temp} {
		dir, err := Dir()
		if must(t, err); !strings.HasPrefix(dir, parent) {
			t.Fatalf("got %s, want a folder in %s", dir, parent)
		}
		must(t, os.Chmod(dir, 0o777))
	}
	if dir, err := Dir(); err == nil {
		t.Errorf("got %s", dir)
	}
}
