package clients

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	franzPackage = "github.com/twmb/franz-go/pkg/kgo"
	// minFranzPasses catches tests that skip because a request is no longer advertised, or that are no longer found.
	minFranzPasses = 28
	maxShownLines  = 40
)

func TestFranzGoIntegrationTestsPassOnThreeNodes(t *testing.T) {
	// These tests need no Kafka, but are as slow as those that do and run along with them.
	testenv.NeedKafka(t)
	cluster, err := testbed.Launch(t.Context(), testbed.Options{
		System: "reference", Nodes: 3, Binary: testenv.Binary(t), Dir: t.TempDir(), LogDir: t.TempDir(),
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cluster.Close() })

	selected := testsOfABroker(t)
	run := exec.CommandContext(t.Context(), "go", "test", "-json", "-count=1", "-vet=off", "-timeout=5m", "-parallel=16",
		"-run=^("+strings.Join(selected, "|")+")$", franzPackage)
	run.Env = append(slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "KGO_") }),
		"KGO_SEEDS="+strings.Join(cluster.Addresses(), ","), "KGO_TEST_RF=3", "KGO_TEST_RECORDS=20000", "KGO_LOG_LEVEL=none")
	run.Stderr = os.Stderr
	events, runErr := run.Output()
	passed, skipped, output := readEvents(t, events)
	t.Logf("of %d tests, %d passed and %d skipped: %v", len(selected), len(passed), len(skipped), skipped)
	for name, lines := range output {
		if runErr != nil {
			t.Errorf("%s did not pass:\n%s", name, strings.Join(lines[max(len(lines)-maxShownLines, 0):], ""))
		}
	}
	if runErr != nil || len(passed) < minFranzPasses {
		t.Errorf("%d tests passed, and at least %d should; go test ended with %v", len(passed), minFranzPasses, runErr)
	}
	select {
	case err := <-cluster.Crashed():
		t.Error(err)
	default:
	}
}

// readEvents returns the top-level tests that passed or skipped, and the output of whatever did neither.
func readEvents(t *testing.T, events []byte) (passed, skipped []string, output map[string][]string) {
	output = map[string][]string{}
	for decoder := json.NewDecoder(bytes.NewReader(events)); decoder.More(); {
		event := struct{ Action, Test, Output string }{Test: franzPackage}
		if err := decoder.Decode(&event); err != nil {
			t.Fatal(err)
		}
		topLevel := !strings.Contains(event.Test, "/")
		switch event.Action {
		case "output", "build-output":
			output[event.Test] = append(output[event.Test], event.Output)
		case "pass":
			if delete(output, event.Test); topLevel {
				passed = append(passed, event.Test)
			}
		case "skip":
			if delete(output, event.Test); topLevel {
				skipped = append(skipped, event.Test)
			}
		}
	}
	return passed, skipped, output
}

// testsOfABroker finds the tests that reach the helper which reads KGO_SEEDS, and
// that name no broker of their own. The rest say nothing about ours, and some of
// them dial fixed ports of this machine.
func testsOfABroker(t *testing.T) (names []string) {
	dir, err := exec.CommandContext(t.Context(), "go", "list", "-f={{.Dir}}", franzPackage).Output()
	if err != nil {
		t.Fatal(err)
	}
	files, err := filepath.Glob(filepath.Join(strings.TrimSpace(string(dir)), "*_test.go"))
	if err != nil {
		t.Fatal(err)
	}
	mentionedBy := map[string][]string{}
	for _, name := range files {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for _, decl := range file.Decls {
			function, ok := decl.(*ast.FuncDecl)
			if !ok || function.Recv != nil {
				continue
			}
			for node := range ast.Preorder(function.Body) {
				if ident, ok := node.(*ast.Ident); ok {
					mentionedBy[ident.Name] = append(mentionedBy[ident.Name], function.Name.Name)
				}
			}
		}
	}
	reaching := []string{"getSeedBrokers"}
	for i := 0; i < len(reaching); i++ {
		for _, caller := range mentionedBy[reaching[i]] {
			if !slices.Contains(reaching, caller) && !slices.Contains(mentionedBy["SeedBrokers"], caller) {
				reaching = append(reaching, caller)
			}
		}
	}
	names = slices.DeleteFunc(reaching, func(name string) bool { return !strings.HasPrefix(name, "Test") })
	if len(names) < minFranzPasses {
		t.Fatalf("found only these tests that use a broker: %v", names)
	}
	return names
}
