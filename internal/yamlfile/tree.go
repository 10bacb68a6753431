package yamlfile

import (
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"

	"github.com/brokerlab/brokerlab/internal/units"
)

// treeBuilder turns the parser's syntax tree into Nodes.
type treeBuilder struct {
	file    string
	anchors map[string]anchor
	// built is what a reader of the tree will meet, aliases expanded.
	built weight
}

type weight struct{ values, textBytes int }

type anchor struct {
	node   *Node
	weight weight
}

func (b *treeBuilder) position(n ast.Node) Position {
	return Position{File: b.file, Line: n.GetToken().Position.Line}
}

func (b *treeBuilder) add(w weight, at Position) error {
	b.built.values += w.values
	b.built.textBytes += w.textBytes
	if b.built.values > maxValues {
		return tooManyValues(at)
	}
	// Decoding can triple a file's size, so only aliases reach four times.
	if limit := 4 * maxFileBytes; b.built.textBytes > limit {
		return at.Errorf("aliases expand the file past the limit of %s", units.FormatBytes(int64(limit)))
	}
	return nil
}

func (b *treeBuilder) build(n ast.Node) (*Node, error) {
	node := &Node{Kind: Scalar, Position: b.position(n)}
	var err error
	switch n := n.(type) {
	case *ast.AnchorNode:
		return b.buildAnchor(n)
	case *ast.AliasNode:
		name := n.Value.GetToken().Value
		target, ok := b.anchors[name]
		if !ok {
			return nil, node.Errorf("the alias has no anchor above it; quote text that starts with *")
		}
		return target.node, b.add(target.weight, node.Position)
	case *ast.TagNode:
		if _, standard := token.ReservedTagKeywordMap[token.ReservedTagKeyword(n.Start.Value)]; !standard {
			return nil, node.Errorf("YAML tags are not supported; quote text that starts with !")
		}
		return b.build(n.Value)
	case *ast.MappingKeyNode:
		return b.build(n.Value)
	case *ast.MappingNode:
		node.Kind = Map
		node.Fields, err = b.buildFields(n.Values)
	case *ast.SequenceNode:
		node.Kind = List
		node.Items, err = b.buildItems(n.Values)
	case *ast.NullNode:
		node.Kind = Null
	case *ast.LiteralNode:
		node.Text, node.literal = n.Value.Value, n.Start.Type == token.LiteralType
	case *ast.StringNode:
		node.Text = n.Value
	default:
		node.Text = n.GetToken().Value
	}
	if err != nil {
		return nil, err
	}
	return node, b.add(weight{values: 1, textBytes: len(node.Text)}, node.Position)
}

// buildAnchor records the anchor only once its value is whole, which rules out cycles.
func (b *treeBuilder) buildAnchor(n *ast.AnchorNode) (*Node, error) {
	before := b.built
	node, err := b.build(n.Value)
	if err != nil {
		return nil, err
	}
	grown := weight{values: b.built.values - before.values, textBytes: b.built.textBytes - before.textBytes}
	b.anchors[n.Name.GetToken().Value] = anchor{node: node, weight: grown}
	return node, nil
}

func (b *treeBuilder) buildItems(values []ast.Node) ([]*Node, error) {
	var items []*Node
	for _, value := range values {
		item, err := b.build(value)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

func (b *treeBuilder) buildFields(pairs []*ast.MappingValueNode) ([]Field, error) {
	var fields, inherited []Field
	lines := map[string]int{}
	for _, pair := range pairs {
		key, err := b.build(pair.Key)
		if err != nil {
			return nil, err
		}
		if key.Kind != Scalar {
			return nil, key.Errorf("expected a key, found %s", key.Kind)
		}
		value, err := b.build(pair.Value)
		if err != nil {
			return nil, err
		}
		if pair.Key.IsMergeKey() {
			more, err := mergedFields(value)
			if err != nil {
				return nil, err
			}
			inherited = append(inherited, more...)
			continue
		}
		at := b.position(pair.Key)
		if first, ok := lines[key.Text]; ok {
			return nil, at.Errorf("%.60q is already set on line %d; keep one of the two", key.Text, first)
		}
		lines[key.Text] = at.Line
		fields = append(fields, Field{Key: key.Text, Position: at, Value: value})
	}
	for _, field := range inherited {
		if _, ok := lines[field.Key]; !ok {
			lines[field.Key] = field.Line
			fields = append(fields, field)
		}
	}
	return fields, nil
}

// mergedFields returns what "<<" brings in, the fields that win first.
func mergedFields(value *Node) ([]Field, error) {
	sources := []*Node{value}
	if value.Kind == List {
		sources = value.Items
	}
	var fields []Field
	for _, source := range sources {
		if source.Kind != Map {
			return nil, source.Errorf("<< merges keys and values, found %s", source.Kind)
		}
		fields = append(fields, source.Fields...)
	}
	return fields, nil
}
