package matrix

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/testenv"
)

func findings(t *testing.T, source Source) (dir string, found map[string]result.Support) {
	t.Helper()
	source.Suite = result.SemanticsSuite
	outcome, saved := run(t.Context(), t, source, nil)
	if saved.Verdict != result.Pass {
		t.Errorf("the verdict is %s: %q", saved.Verdict, saved.Reasons)
	}
	found = map[string]result.Support{}
	for _, c := range saved.Cases {
		found[strings.TrimPrefix(c.Name, c.Area+"/")] = c.Support
	}
	return outcome.Dir, found
}

func wantFindings(t *testing.T, target string, want map[string]result.Support) (dir string) {
	t.Helper()
	var names []string
	for name := range want {
		names = append(names, name)
	}
	dir, found := findings(t, Source{Targets: []string{target}, Run: "/(" + strings.Join(names, "|") + ")$"})
	for name, support := range want {
		if found[name] != support {
			t.Errorf("%s is %q, want %q", name, found[name], support)
		}
	}
	return dir
}

func TestTheTableOfTheReferenceBroker(t *testing.T) {
	t.Parallel()
	dir := wantFindings(t, "reference", map[string]result.Support{
		"pub/sub": result.ByClient, "replay": result.Native, "priority": result.NotOffered, "removed once consumed": result.NotOffered,
		"nack": result.ByClient, "transactions": result.Native, "survives a restart": result.Native,
	})
	for file, want := range map[string]string{
		"summary.md":  "| removed once consumed | not offered (they stay in the log) |",
		"report.html": `href="#evidence-0-0-0">done by the client</a>`,
		"junit.xml":   `<skipped message="not offered">Asked for a queue with priorities`,
		"result.json": `"sends and offsets"`,
	} {
		text, err := os.ReadFile(filepath.Join(dir, file))
		if must(t, err); !strings.Contains(string(text), want) {
			t.Errorf("%s lacks %s", file, want)
		}
	}
}

func TestWithNoBrokerNothingIsKeptAndSendsWait(t *testing.T) {
	t.Parallel()
	wantFindings(t, "http", map[string]result.Support{
		"a late subscriber": result.NotOffered, "survives a restart": result.NotOffered, "backpressure": result.Native,
	})
}

func TestRedisDeduplicatesThoughNotInALog(t *testing.T) {
	t.Parallel()
	testenv.NeedRedis(t)
	wantFindings(t, "redis", map[string]result.Support{"producer deduplication": result.Native, "retention": result.ByClient})
}

func TestNoFaultStrikesASystemThatWasNotLaunched(t *testing.T) {
	t.Parallel()
	cluster, err := testbed.Launch(t.Context(), testbed.Options{System: "reference", Dir: t.TempDir(), LogDir: t.TempDir()})
	must(t, err)
	defer func() { must(t, cluster.Close()) }()
	wantFindings(t, cluster.URL(), map[string]result.Support{
		"replay": result.Native, "survives a restart": result.NotTried, "survives a failover": result.NotTried,
	})
}
