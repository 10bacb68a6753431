package conformance

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/standin"
)

const consumerModule = "testdata/consumer"

func mustWrite(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
}

// buildConsumer compiles the other module's test from the module cache alone.
// It works on a copy of go.mod, so that versions stand in one place.
func buildConsumer(t *testing.T) (binary, dependencies string) {
	t.Helper()
	dir := t.TempDir()
	for _, from := range []string{consumerModule + "/go.mod", "../../go.sum"} {
		text, err := os.ReadFile(from)
		if err != nil {
			t.Fatal(err)
		}
		mustWrite(t, filepath.Join(dir, filepath.Base(from)), string(text))
	}
	goTool := func(command string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), "go", append([]string{command, "-mod=mod", "-modfile", filepath.Join(dir, "go.mod")}, args...)...)
		cmd.Dir, cmd.Env = consumerModule, append(os.Environ(), "GOPROXY=off", "GOSUMDB=off", "GOWORK=off")
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("go %s: %v\n%s", command, err, out)
		}
		return string(out)
	}
	binary = filepath.Join(dir, "consumer.exe")
	goTool("test", "-c", "-o", binary)
	return binary, goTool("list", "-deps", "-test")
}

func TestAnotherModuleRunsTheSuiteAgainstAnAddress(t *testing.T) {
	t.Parallel()
	binary, dependencies := buildConsumer(t)
	for _, heavy := range []string{"brokerlab/brokerlab/broker", "brokerlab/brokerlab/chaos", "brokerlab/brokerlab/client"} {
		if strings.Contains(dependencies, heavy) {
			t.Errorf("importing the suite compiles %s", heavy)
		}
	}

	const (
		passes      = "connection/the_reply_to_a_flexible_ApiVersions_has_no_tags_in_its_header"
		fails       = "connection/a_client_software_name_with_a_space_in_it_is_an_invalid_request"
		unsupported = "versions/every_version_of_Metadata_describes_a_topic"
	)
	b := standin.New(t, standin.Config{Advertise: standin.Listed, Only: []kmsg.Key{}})
	for _, c := range []struct {
		run, known, strict string
		ends, says         string
	}{
		{passes, "", "1", "PASS", ""},
		{fails, "", "", "FAIL", "INVALID_REQUEST"},
		{fails, fails, "1", "SKIP", "known failure"},
		{unsupported, "", "", "SKIP", "CreateTopics is not advertised"},
		{unsupported, "", "1", "FAIL", "CreateTopics is not advertised"},
		{unsupported, unsupported, "1", "SKIP", "known failure"},
		{passes, passes, "", "PASS", "now passes"},
		{passes, passes, "1", "FAIL", "now passes"},
		{passes, "nonsense", "", "PASS", "no case is named"},
	} {
		known := filepath.Join(t.TempDir(), "known.txt")
		mustWrite(t, known, c.known)
		cmd := exec.CommandContext(t.Context(), binary, "-test.v", "-test.parallel=1", "-test.run=TestKafka/"+c.run)
		cmd.Env = append(os.Environ(), "BROKER="+b.Address(), "KNOWN_FAILURES="+known, "STRICT="+c.strict)
		bytes, err := cmd.CombinedOutput()
		out := string(bytes)
		if (err != nil) != (c.ends == "FAIL") || strings.Count(out, "=== RUN") != 2 ||
			!strings.Contains(out, "--- "+c.ends+": TestKafka/"+c.run) || !strings.Contains(out, c.says) {
			t.Errorf("%+v: %v\n%s", c, err, out)
		}
	}
}
