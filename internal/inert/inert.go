// Package inert owns showing text from a user or a broker so that it stays text.
package inert

import (
	"strconv"
	"strings"
	"unicode"
)

// Line makes foreign text one inert line. Whatever a terminal would obey, XML
// would reject or a reader would see reordered becomes a visible Go escape.
func Line(text string) string {
	var plain strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control, unicode.Noncharacter_Code_Point) {
			plain.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			plain.WriteRune(r)
		}
	}
	return plain.String()
}
