package format_test

import (
	"encoding/xml"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/brokerlab/brokerlab/internal/inert"
	"github.com/brokerlab/brokerlab/reports/internal/format"
)

func TestPlainTextSurvivesXML(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		plain := inert.Line(rapid.String().Draw(t, "text") + "\xff")
		encoded, err := xml.Marshal(plain)
		if err != nil {
			t.Fatal(err)
		}
		var decoded string
		if err := xml.Unmarshal(encoded, &decoded); err != nil || decoded != plain {
			t.Fatalf("%q came back as %q, %v", plain, decoded, err)
		}
	})
}

func TestWrapBreaksBetweenWordsAndCountsWideCharacters(t *testing.T) {
	got := format.Wrap("one two three 消息消息消息", 7)
	if want := []string{"one two", "three", "消息消", "息消息"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWrapFitsAndLosesOnlySpaces(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := inert.Line(strings.Join(rapid.SliceOf(rapid.String()).Draw(t, "words"), " "))
		columns := rapid.IntRange(2, 40).Draw(t, "columns")
		lines := format.Wrap(text, columns)
		for _, line := range lines {
			if format.Width(line) > columns {
				t.Fatalf("%q is wider than %d", line, columns)
			}
		}
		if strings.ReplaceAll(strings.Join(lines, ""), " ", "") != strings.ReplaceAll(text, " ", "") {
			t.Fatalf("%q became %q", text, lines)
		}
	})
}
