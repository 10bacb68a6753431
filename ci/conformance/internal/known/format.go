package known

import (
	"fmt"
	"strings"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/internal/result"
)

// Updated returns the text of a file that is exact for one target's outcomes,
// which are keyed by name. A case that did not run stays listed if it was.
func (l List) Updated(suite []check.Case, outcomes map[string]result.Case) string {
	var text strings.Builder
	text.WriteString("# Conformance cases that this broker is not yet expected to pass, one a line.\n")
	if len(outcomes) < len(suite) {
		fmt.Fprintf(&text, "# Written after a run of only %d of the %d cases.\n", len(outcomes), len(suite))
	}
	area := ""
	for _, c := range suite {
		outcome, ran := outcomes[c.ID()]
		if outcome.Status == result.CasePass || !ran && !l.Has(c.ID()) {
			continue
		}
		if c.Area != area {
			area = c.Area
			text.WriteString("\n")
		}
		text.WriteString(c.ID())
		if outcome.Status == result.CaseUnsupported {
			text.WriteString("  # unsupported")
		}
		text.WriteString("\n")
	}
	return text.String()
}
