package yamlfile

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/brokerlab/brokerlab/internal/units"
)

var (
	lineEndings = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	// layoutSpace is where a no-break space, pasted from a web page, stands for a plain one.
	layoutSpace = regexp.MustCompile(`(?m)^[ \x{a0}]*-?\x{a0}[ \x{a0}]*|:\x{a0}+|\x{a0}+$`)
	// blankLine matches lines that the parser may mistake for indentation.
	blankLine = regexp.MustCompile(`(?m)^[ \t]+$`)
	// codeFence matches a whole file that was copied from Markdown with its fence.
	codeFence = regexp.MustCompile("(?s)^(\\s*)```\\w*(\n.*\n)```\\s*$")
)

// decode returns the file as UTF-8 with "\n" after every line.
func decode(name string, data []byte) (text string, warnings []string, err error) {
	if len(data) > maxFileBytes {
		return "", nil, fmt.Errorf("%s: is larger than the limit of %s", name, units.FormatBytes(maxFileBytes))
	}
	from := wideEncoding(data)
	if from == nil && !utf8.Valid(data) {
		from = charmap.Windows1252
		data = bytes.TrimPrefix(data, []byte("\ufeff"))
		warnings = []string{name + ": is not UTF-8, so it was read as Windows-1252; save it as UTF-8 if any text looks wrong"}
	}
	if from != nil {
		if data, err = from.NewDecoder().Bytes(data); err != nil {
			return "", nil, fmt.Errorf("%s: %w; save it as UTF-8", name, err)
		}
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return "", nil, fmt.Errorf("%s: is not a text file; save it as UTF-8 text", name)
	}
	// Old Windows tools end a file with Ctrl-Z.
	text = strings.TrimSuffix(strings.TrimLeft(string(data), "\ufeff"), "\x1a")
	text = layoutSpace.ReplaceAllStringFunc(lineEndings.Replace(text), func(space string) string {
		return strings.ReplaceAll(space, "\u00a0", " ")
	})
	text = codeFence.ReplaceAllString(text, "$1$2")
	return strings.TrimSuffix(blankLine.ReplaceAllString(text, ""), "\n") + "\n", warnings, nil
}

// wideEncoding detects UTF-16 and UTF-32 as the YAML specification does: by the
// byte-order mark, or by the zero bytes of a first character in ASCII.
func wideEncoding(data []byte) encoding.Encoding {
	head := string(data[:min(len(data), 4)])
	switch {
	case len(head) < 2:
		return nil
	case strings.HasPrefix(head, "\x00\x00"):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case head == "\xff\xfe\x00\x00", head[1:] == "\x00\x00\x00":
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case head[:2] == "\xfe\xff", head[0] == 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case head[:2] == "\xff\xfe", head[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	}
	return nil
}
