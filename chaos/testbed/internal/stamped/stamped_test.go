package stamped

import (
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestNoPartOfASecretSurvivesInAnOverlongLine(t *testing.T) {
	const secret = "QWERTYUIOP"
	for _, cutAt := range []int{maxLineBytes / 2, maxLineBytes} {
		log, err := Create(filepath.Join(t.TempDir(), "log"), strings.NewReplacer(secret, "***").Replace)
		if err != nil {
			t.Fatal(err)
		}
		line := strings.Repeat("a", cutAt-len(secret)/2) + secret + strings.Repeat("a", maxLineBytes)
		eachLine(strings.NewReader(line+"\nnext\n"), log.write)
		var lines []string
		if err := log.Scan(func(_ time.Time, text string) { lines = append(lines, text) }); err != nil {
			t.Fatal(err)
		}
		if len(lines) != 2 || strings.Contains(lines[0], secret[:1]) || lines[1] != "next" {
			t.Errorf("with the secret across byte %d, the log has %d lines, or a part of it", cutAt, len(lines))
		}
		if err := log.Close(); err != nil {
			t.Error(err)
		}
	}
}
