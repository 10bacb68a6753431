package viewers

import (
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/brokerlab/brokerlab/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// quick is a short run that a busy test machine cannot make inconclusive.
var quick = []string{"run", "--rate", "1000", "--warmup", "0s", "--duration", "1s", "--set", "workload.max_lag=1m"}

// folderOf runs brokerlab, and returns the folder that it wrote.
func folderOf(t *testing.T, wantCode int, args ...string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "out")
	cmd := exec.CommandContext(t.Context(), testenv.Binary(t), slices.Concat(args, []string{"--out", dir})...)
	if out, err := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != wantCode {
		t.Fatalf("%s: %v, want exit code %d\n%s", cmd, err, wantCode, out)
	}
	return dir
}
