package yamlfile

import (
	"github.com/goccy/go-yaml/token"

	"github.com/brokerlab/brokerlab/internal/units"
)

const (
	maxFileBytes = 1 * units.MiB
	maxDepth     = 32
	maxKeyBytes  = 256
	// maxValues counts a value again for each alias that repeats it.
	maxValues = 10_000
	// maxTokens allows each value a key, a colon and a comma.
	maxTokens = 4 * maxValues
)

// checkTokens applies the limits before parsing, because the parser's memory
// grows with the number of values times the length of the path to each.
func checkTokens(name string, tokens token.Tokens) error {
	var blockColumns []int
	flowDepth, count := 0, 0
	for _, tk := range tokens {
		at := Position{File: name, Line: tk.Position.Line}
		isKey := tk.NextType() == token.MappingValueType
		switch {
		case tk.Type == token.CommentType:
			continue
		case tk.Type == token.SequenceStartType, tk.Type == token.MappingStartType:
			flowDepth++
		case tk.Type == token.SequenceEndType, tk.Type == token.MappingEndType:
			flowDepth = max(flowDepth-1, 0)
		case flowDepth == 0 && (isKey || tk.Type == token.SequenceEntryType || tk.Type == token.MappingKeyType):
			for len(blockColumns) > 0 && blockColumns[len(blockColumns)-1] >= tk.Position.Column {
				blockColumns = blockColumns[:len(blockColumns)-1]
			}
			blockColumns = append(blockColumns, tk.Position.Column)
		}
		count++
		switch {
		case count > maxTokens:
			return tooManyValues(at)
		case len(blockColumns)+flowDepth > maxDepth:
			return at.Errorf("is nested deeper than the limit of %d levels", maxDepth)
		case isKey && len(tk.Value) > maxKeyBytes:
			return at.Errorf("a key is longer than the limit of %d bytes", maxKeyBytes)
		}
	}
	return nil
}

func tooManyValues(at Position) error {
	return at.Errorf("the file passes the limit of %s values, counting those that aliases repeat", units.FormatCount(maxValues))
}
