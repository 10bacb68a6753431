package known

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/internal/result"
)

var suite = check.InArea("produce", check.Case{Name: "offsets count up"}, check.Case{Name: "acks=2 gets INVALID_ACKS"}, check.Case{Name: "keys stay"})

func read(t *testing.T, text string) List {
	t.Helper()
	path := filepath.Join(t.TempDir(), "known.txt")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	list, err := Read(path, suite)
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func TestAFileMeansTheSameHoweverItWasSaved(t *testing.T) {
	const plain = "# ours\n\nproduce/offsets count up\nproduce/acks=2 gets INVALID_ACKS # soon\n#produce/keys stay\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{
		plain, wide, "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"  produce/offsets_count_up\t\nproduce/acks=2\u00a0gets  INVALID_ACKS",
	} {
		if l := read(t, text); !l.Has(suite[0].ID()) || !l.Has(suite[1].ID()) || l.Has(suite[2].ID()) || len(l.Strays) > 0 {
			t.Errorf("%q gives %+v", text, l)
		}
	}
}

func TestALineThatNamesNoCaseGetsASuggestion(t *testing.T) {
	strays := read(t, "\nproduce/ofsets count up\nkeys stay\n"+strings.Repeat("zzz\n", 100)).Strays
	if len(strays) != maxStrays+1 {
		t.Fatalf("got %q", strays)
	}
	for i, want := range map[int]string{
		0: `known.txt:2: no case is named "produce/ofsets count up"; did you mean "produce/offsets count up"?`,
		1: `did you mean "produce/keys stay"?`, 2: "--list", maxStrays: "82 more lines",
	} {
		if !strings.Contains(strays[i], want) {
			t.Errorf("got %q, want %q", strays[i], want)
		}
	}
}

func TestAnUpdatedFileDropsWhatPassesAndKeepsWhatDidNotRun(t *testing.T) {
	l := read(t, read(t, suite[0].ID()+"\n"+suite[1].ID()).Updated(suite, map[string]result.Case{
		suite[0].ID(): {Status: result.CasePass}, suite[2].ID(): {Status: result.CaseUnsupported},
	}))
	if l.Has(suite[0].ID()) || !l.Has(suite[1].ID()) || !l.Has(suite[2].ID()) || len(l.Strays) > 0 {
		t.Errorf("got %+v", l)
	}
}
