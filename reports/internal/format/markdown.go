package format

import (
	"regexp"
	"strings"
)

// markup matches what CommonMark or GitHub would interpret. The punctuation of
// prose and the underscores inside a name are inert, and stay readable.
var markup = regexp.MustCompile("[\\\\`*\\[\\]<>|~&$#@]" + `|\b_+|_+\b|^[-+=]|^\d+[.)](?: |$)|:\b|:[/+-]|(?i:www)\.`)

// Markdown escapes plain text for a paragraph, a list item or a table cell.
func Markdown(text string) string {
	return markup.ReplaceAllStringFunc(strings.TrimSpace(text), func(match string) string {
		// GitHub links mentions and issue numbers after it has undone escapes;
		// a word joiner keeps a broker's words from notifying anyone.
		if match == "@" || match == "#" {
			return `\` + match + "&#8288;"
		}
		if match[0] == '_' {
			return strings.Repeat(`\_`, len(match))
		}
		at := max(0, strings.IndexAny(match, ".)"))
		return match[:at] + `\` + match[at:]
	})
}

// CodeBlock fences lines of plain text so that none of them can end the block.
func CodeBlock(language string, lines ...string) string {
	body := strings.Join(lines, "\n")
	fence := "```"
	for strings.Contains(body, fence) {
		fence += "`"
	}
	return fence + language + "\n" + body + "\n" + fence
}
