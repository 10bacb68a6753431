package format_test

import (
	"testing"

	"github.com/brokerlab/brokerlab/reports/internal/format"
)

func TestMarkdown(t *testing.T) {
	for text, want := range map[string]string{
		"1.5 ms (end_to_end): fine.": "1.5 ms (end_to_end): fine.",
		"__a__ *b* ~c~ $d$":          `\_\_a\_\_ \*b\* \~c\~ \$d\$`,
		"a\\|`b`":                    "a\\\\\\|\\`b\\`",
		"    - item":                 `\- item`,
		"12. item":                   `12\. item`,
		"<b>&lt;":                    `\<b\>\&lt;`,
		"https://a www.b :tada:":     `https\://a www\.b \:tada:`,
		"@team #1":                   `\@&#8288;team \#&#8288;1`,
	} {
		if got := format.Markdown(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}
