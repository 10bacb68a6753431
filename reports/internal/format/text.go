package format

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// Width is the number of terminal columns that plain text takes.
func Width(text string) int {
	columns := 0
	for _, r := range text {
		columns += runeWidth(r)
	}
	return columns
}

// Wrap breaks plain text into lines of at most the given columns, between
// words where it can. It returns at least one line.
func Wrap(text string, columns int) []string {
	var lines []string
	for {
		end := fitting(text, columns)
		if end == len(text) {
			return append(lines, text)
		}
		if space := strings.LastIndexByte(text[:end+1], ' '); space > 0 {
			end = space
		}
		lines = append(lines, strings.TrimRight(text[:end], " "))
		if text = strings.TrimLeft(text[end:], " "); text == "" {
			return lines
		}
	}
}

// fitting is the length in bytes of the longest prefix that fits, and at least
// one rune so that wrapping always advances.
func fitting(text string, columns int) int {
	for i, r := range text {
		if columns -= runeWidth(r); columns < 0 && i > 0 {
			return i
		}
	}
	return len(text)
}

func runeWidth(r rune) int {
	if r < utf8.RuneSelf {
		return 1
	}
	if unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf) {
		return 0
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}
