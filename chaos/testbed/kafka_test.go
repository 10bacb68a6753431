package testbed_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/chaos/testbed"
)

func TestAKafkaThatIsNotInstalledSaysHowToGetIt(t *testing.T) {
	for _, home := range []string{"", t.TempDir()} {
		t.Setenv("KAFKA_HOME", home)
		dir := t.TempDir()
		_, err := testbed.Launch(t.Context(), testbed.Options{System: "kafka", Dir: dir, LogDir: t.TempDir()})
		left, _ := os.ReadDir(dir)
		if !strings.Contains(fmt.Sprint(err), "set KAFKA_HOME") || len(left) > 0 {
			t.Errorf("KAFKA_HOME=%s: got %v, and %d files left", home, err, len(left))
		}
	}
}
