package testenv

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// NeedContainers skips a test unless it runs under ci/peers/with-docker. Such a
// test has Container in its name, which is how CI selects it.
func NeedContainers(tb testing.TB) {
	tb.Helper()
	if !strings.Contains(strings.Split(tb.Name(), "/")[0], "Container") {
		tb.Fatal("a test of containers must have Container in its name, or CI never runs it")
	}
	if os.Getenv("BROKERLAB_TEST_CONTAINERS") != "1" {
		tb.Skip("this test needs a Docker engine; run: ci/peers/with-docker go test -run Container ./...")
	}
}

// Docker runs the docker command, and returns the words that it prints.
func Docker(tb testing.TB, args ...string) []string {
	tb.Helper()
	return strings.Fields(output(tb, exec.Command("docker", args...)))
}

// Image makes an image for one test, with the brokerlab command and the given programs of this machine in /bin.
func Image(tb testing.TB, programs ...string) string {
	tb.Helper()
	root, name := tb.TempDir(), "brokerlab-test:"+strings.ToLower(rand.Text())
	install := func(from, to string) {
		output(tb, exec.Command("install", "-D", from, filepath.Join(root, "image", to)))
	}
	for _, program := range append(programs, Binary(tb)) {
		path, err := exec.LookPath(program)
		if err != nil {
			tb.Fatal(err)
		}
		install(path, filepath.Join("bin", filepath.Base(path)))
		// It fails for a static program.
		libraries, _ := exec.Command("ldd", path).Output()
		for _, library := range regexp.MustCompile(`(/\S+) \(0x`).FindAllStringSubmatch(string(libraries), -1) {
			install(library[1], library[1])
		}
	}
	archive := filepath.Join(root, "image.tar")
	output(tb, exec.Command("tar", "-C", filepath.Join(root, "image"), "-cf", archive, "."))
	Docker(tb, "import", "--change", `CMD ["sh", "-c", "exec brokerlab serve $ARGUMENTS"]`, archive, name)
	tb.Cleanup(func() { Docker(tb, "image", "rm", name) })
	return name
}

func output(tb testing.TB, cmd *exec.Cmd) string {
	tb.Helper()
	var complaint strings.Builder
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if err != nil {
		tb.Fatalf("%s: %v\n%s", cmd, err, &complaint)
	}
	return string(out)
}
