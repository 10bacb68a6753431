package damage

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// batch is the start of a record batch, some payload, and room that was allocated ahead.
var batch = string(make([]byte, 11)) + "\x40\x00\x00\x00\x00\x02" + strings.Repeat("m", 83) + string(make([]byte, 100_000))

func folder(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestDamageStrikesMessagesAndSaysWhere(t *testing.T) {
	text := strings.Repeat("x", 5000)
	for victim, files := range map[string]map[string]string{
		"t-0/0.log":  {"t-0/0.log": batch, "t-0/0.index": text, "__consumer_offsets-0/0.log": batch, "metadata/wal": batch, "out.txt": text},
		"1.block":    {"1.block": "data", "LOCK": text, "db.lock": text},
		"store.db":   {"store.db": "data", "server.properties": text, "spared": text},
		"state.json": {"state.json": "{}", "empty": "", "spared": text},
	} {
		for seed := range uint64(5) {
			dir := folder(t, files)
			spare := []string{filepath.Join(dir, "spared")}
			evidence, err := FlipBit(dir, spare, rand.New(rand.NewPCG(seed, 0)))
			got, _ := os.ReadFile(filepath.Join(dir, victim))
			var flips []string
			for i, b := range got {
				if diff := b ^ files[victim][i]; bits.OnesCount8(diff) == 1 && i < 100 {
					flips = append(flips, fmt.Sprintf("flipped bit %d of byte %d of %d in %s", bits.TrailingZeros8(diff), i, len(got), victim))
				}
			}
			if err != nil || len(flips) != 1 || flips[0] != evidence {
				t.Errorf("it said %q and %v, and did %q", evidence, err, flips)
			}

			evidence, err = Truncate(dir, spare, rand.New(rand.NewPCG(seed, 0)))
			left, _ := os.ReadFile(filepath.Join(dir, victim))
			want := fmt.Sprintf("cut %s from %d to %d bytes", victim, len(got), len(left))
			if err != nil || evidence != want || len(left) >= min(len(got), 100) || !bytes.HasPrefix(got, left) {
				t.Errorf("it said %q and %v, and did %q", evidence, err, want)
			}
		}
	}
}

func TestAnEmptyFolderHasNothingToDamage(t *testing.T) {
	if _, err := FlipBit(folder(t, map[string]string{"0.log": ""}), nil, rand.New(rand.NewPCG(1, 0))); !errors.Is(err, ErrNoData) {
		t.Errorf("got %v", err)
	}
}
