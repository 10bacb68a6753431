package words

import (
	"slices"
	"strings"
	"testing"
)

func spaced(name string) (string, error) { return "<" + name + " x>", nil }

func TestSplit(t *testing.T) {
	for line, want := range map[string][]string{
		`a  "b c" 'd $E' ''`:     {"a", "b c", "d $E", ""},
		`-x=$A ${B}c "$C/*" \$D`: {"-x=<A x>", "<B x>c", "<C x>/*", "$D"},
		`C:\tools\a.exe a\ b 5$`: {`C:\tools\a.exe`, "a b", "5$"},
		"é\u00a0à":               {"é\u00a0à"},
	} {
		if got, err := Split(line, spaced); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s gives %q and %v", line, got, err)
		}
	}
	for line, want := range map[string]string{`a | b`: "needs a shell", `a "b`: "not closed"} {
		if _, err := Split(line, spaced); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", line, err)
		}
	}
	if got, _ := Split(Keeping("it's $HOME;${OUR_A}$OUR_B", "OUR_"), spaced); !slices.Equal(got, []string{"it's $HOME;<OUR_A x><OUR_B x>"}) {
		t.Errorf("got %q", got)
	}
}

func FuzzJoinedWordsSplitBack(f *testing.F) {
	f.Add(`it's`, `a "b" \ $c; d`)
	f.Add("", "\n")
	f.Fuzz(func(t *testing.T, first, second string) {
		if got, err := Split(Join([]string{first, second}), spaced); err != nil || !slices.Equal(got, []string{first, second}) {
			t.Fatalf("got %q and %v", got, err)
		}
	})
}
