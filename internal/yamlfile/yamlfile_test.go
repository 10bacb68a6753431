package yamlfile

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// A fixed seed keeps CI repeatable; -rapid.seed still overrides it.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// outline writes a tree on one line, each key with its line number.
func outline(n *Node) string {
	var parts []string
	for _, item := range n.Items {
		parts = append(parts, outline(item))
	}
	for _, field := range n.Fields {
		parts = append(parts, fmt.Sprintf("%s@%d=%s", field.Key, field.Line, outline(field.Value)))
	}
	inner := strings.Join(parts, " ")
	return map[Kind]string{Null: "~", Scalar: n.Text, List: "[" + inner + "]", Map: "{" + inner + "}"}[n.Kind]
}

func checkOutline(t *testing.T, text, want string) File {
	t.Helper()
	file, err := Parse("f", []byte(text))
	if err != nil {
		t.Errorf("%q: %v", text, err)
	} else if got := outline(file.Root); got != want {
		t.Errorf("%q gave %s, want %s", text, got, want)
	}
	return file
}

func TestTrees(t *testing.T) {
	for text, want := range map[string]string{
		"# only a comment":                           "~",
		"a: [010, 1_0, 1.50, no, '7', !!str 8]\nb:":  "{a@1=[010 1_0 1.50 no 7 8] b@2=~}",
		"%YAML 1.2\n---\na: 1\n...\n":                "{a@3=1}",
		"```yaml\na: 1\n```\n":                       "{a@2=1}",
		"---\na: 1\n---\n":                           "{a@2=1}",
		"a: &x {p: 1, q: 2}\nb:\n  q: 3\n  <<: *x\n": "{a@1={p@1=1 q@1=2} b@2={q@3=3 p@1=1}}",
		"a:\n\u00a0\u00a0b:\u00a01\n\t\nc: 2\t\n":    "{a@1={b@2=1} c@4=2}",
	} {
		checkOutline(t, text, want)
	}
}

func TestEncodingsAndLineEndingsChangeNothing(t *testing.T) {
	const text = "# note\n\nname: café\nlist:\n  - 1 # one\nlast: 2\n"
	for _, enc := range []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM, charmap.Windows1252,
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
		unicode.UTF16(unicode.BigEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
		utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), utf32.UTF32(utf32.BigEndian, utf32.UseBOM),
	} {
		for _, ending := range []string{"\n", "\r\n", "\r"} {
			saved, err := enc.NewEncoder().String(strings.ReplaceAll(text, "\n", ending))
			if err != nil {
				t.Fatal(err)
			}
			file := checkOutline(t, saved, "{name@3=café list@4=[1] last@6=2}")
			if guessed := enc == charmap.Windows1252; guessed != (len(file.Warnings) == 1) {
				t.Errorf("%v gave the warnings %q", enc, file.Warnings)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	laughs := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := range 20 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	for _, c := range [][2]string{
		{"a: 1\nb: 2\na: 3\n", `f:3: "a" is already set on line 1`},
		{"a:\n\tb: 1\n", "f:2: is indented with a tab"},
		{"a: 1\nb: [1,\n", "f:2: is not valid YAML"},
		{`a: "C:\data\q"`, "single quotes"},
		{"a: 1\n---\nb: 2\n", "f:3: a second document"},
		{"a: &x [*x]\n", "f:1: the alias has no anchor"},
		{"a: !include b\n", "f:1: YAML tags"},
		{"a:\n  <<: 1\n", "f:2: << merges"},
		{"PK\x03\x04\x00\x00", "not a text file"},
		{laughs, "limit of 10,000 values"},
		{"a: &x " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*x,", 100) + "]", "aliases expand"},
		{strings.Repeat("- x\n", 30_000), "limit of 10,000 values"},
		{strings.Repeat("[", 10_000), "limit of 32 levels"},
		{strings.Repeat("- ", 10_000), "limit of 32 levels"},
		{strings.Repeat("k", 300) + ": 1", "limit of 256 bytes"},
		{strings.Repeat("#", maxFileBytes+1), "limit of 1 MiB"},
	} {
		_, err := Parse("f", []byte(c[0]))
		if err == nil || !strings.Contains(err.Error(), c[1]) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%.40q gave %v, want one line with %q", c[0], err, c[1])
		}
	}
}

func TestReadNamesAMissingFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "gone.yaml")
	if _, err := Read(path); !errors.Is(err, fs.ErrNotExist) || strings.Count(err.Error(), path) != 1 {
		t.Errorf("got %v", err)
	}
}

func TestSuggest(t *testing.T) {
	names := []string{"rate", "size", "partitions", "batch_size"}
	for word, want := range map[string]string{
		"rtae": "did you mean rate?", "partitons": "did you mean partitions?", "batch": "did you mean batch_size?",
		"message_size": "did you mean size?", "colour": "use rate, size, partitions or batch_size",
	} {
		if got := Suggest(word, names); got != want {
			t.Errorf("%q gave %q, want %q", word, got, want)
		}
	}
}

func TestMatchIgnoresCaseAndSeparatorsButNotASign(t *testing.T) {
	names := []string{"batch_size", "1"}
	for word, want := range map[string]string{"Batch-Size": "batch_size", "batchSize": "batch_size", "ＢＡＴＣＨ_size": "batch_size", "batch": "", "-1": ""} {
		if got, _ := Match(word, names); got != want {
			t.Errorf("%q matched %q, want %q", word, got, want)
		}
	}
}

func TestQuotedTextReadsBack(t *testing.T) {
	awkward := rapid.StringOfN(rapid.RuneFrom([]rune("a1 -_./:#'\"\\\n\t\x00\u00a0\u0085\ufeff<&*!~é")), 0, 8, -1)
	text := rapid.OneOf(rapid.StringN(0, 20, -1), awkward, rapid.SampledFrom([]string{"null", "<<", "1 - 2", "0x1F", "-1", "1e3"}))
	rapid.Check(t, func(t *rapid.T) {
		key, value := text.Draw(t, "key"), text.Draw(t, "value")
		file, err := Parse("f", []byte("top:\n  "+Quote(key)+": "+Quote(value)+"\nend: 1\n"))
		if err != nil {
			t.Fatal(err)
		}
		if got, want := outline(file.Root), "{top@1={"+key+"@2="+value+"} end@3=1}"; got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
