package yamlfile

import (
	"errors"
	"fmt"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
)

// parseText returns the tree of the one document in text.
func parseText(name, text string) (root *Node, err error) {
	// A fault in the parser must not give the user a stack trace for a typo.
	defer func() {
		if recover() != nil {
			root, err = nil, fmt.Errorf("%s: is not valid YAML", name)
		}
	}()
	tokens := lexer.Tokenize(text)
	if err := checkTokens(name, tokens); err != nil {
		return nil, err
	}
	// The tree builder reports duplicates, with both lines.
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return nil, syntaxError(name, text, err)
	}
	builder := treeBuilder{file: name, anchors: map[string]anchor{}}
	root = &Node{Position: Position{File: name, Line: 1}}
	for _, document := range file.Docs {
		if document.Body == nil || document.Body.Type() == ast.DirectiveType {
			continue
		}
		if root.Kind != Null {
			return nil, builder.position(document.Body).Errorf("a second document starts here; keep one in each file")
		}
		if root, err = builder.build(document.Body); err != nil {
			return nil, err
		}
	}
	return root, nil
}

// syntaxError leaves out the parser's excerpt of the file, which may hold a secret.
func syntaxError(name, text string, err error) error {
	located, ok := errors.AsType[yaml.Error](err)
	if !ok || located.GetToken() == nil {
		return fmt.Errorf("%s: is not valid YAML", name)
	}
	at := Position{File: name, Line: located.GetToken().Position.Line}
	lines := strings.Split(text, "\n")
	line := lines[min(max(at.Line, 1), len(lines))-1]
	message, _, _ := strings.Cut(located.GetMessage(), "\n")
	switch {
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		return at.Errorf("is indented with a tab, which YAML forbids; use spaces")
	case strings.Contains(line, "[") && strings.Contains(line, "${"):
		return at.Errorf("is not valid YAML (%s); between [ and ], put quotes around each item that holds ${", message)
	case strings.Contains(line, `"`) && strings.Contains(line, `\`):
		return at.Errorf("is not valid YAML (%s); put text with backslashes in single quotes", message)
	}
	return at.Errorf(`is not valid YAML (%s); check the indentation and the space after each colon, and quote text that holds ": "`, message)
}
