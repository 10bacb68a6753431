package yamlfile

import (
	"fmt"
	"strconv"
)

// Kind is the shape of a value.
type Kind int

// The kinds.
const (
	Null Kind = iota
	Scalar
	List
	Map
)

// String names the kind as an error message would, as in "found a list".
func (k Kind) String() string {
	return [...]string{"nothing", "a single value", "a list", "keys and values"}[k]
}

// Position is a line of a file.
type Position struct {
	File string
	Line int
}

// String gives "file:line".
func (p Position) String() string { return p.File + ":" + strconv.Itoa(p.Line) }

// Errorf returns an error that starts with the position.
func (p Position) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", p, fmt.Errorf(format, args...))
}

// Node is a value, with aliases and merge keys already expanded. Aliases share
// their nodes, so treat a tree as read-only.
type Node struct {
	Kind Kind
	Position
	// Text is a Scalar as written, without its quotes.
	Text   string
	Items  []*Node
	Fields []Field

	// literal marks a "|" block, whose lines are those of the file.
	literal bool
}

// Field is one key of a Map. No two fields of a map have the same Key.
type Field struct {
	Key string
	Position
	Value *Node
}

// Find returns the field whose key is name, as Match compares them.
func (n *Node) Find(name string) (Field, bool) {
	for _, field := range n.Fields {
		if fold(field.Key) == fold(name) {
			return field, true
		}
	}
	return Field{}, false
}

// TextLine returns the position of a line of Text, counted from zero.
func (n *Node) TextLine(index int) Position {
	if !n.literal {
		return n.Position
	}
	return Position{File: n.File, Line: n.Line + 1 + index}
}
