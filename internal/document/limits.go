package document

import (
	"bytes"

	"github.com/goccy/go-yaml/token"
)

// The limits on a YAML file.
const (
	MaxBytes = 4 << 20
	// MaxDepth bounds the nesting of mappings and lists.
	MaxDepth = 20
	// MaxNodes bounds the keys and values, with every alias counted at its full size.
	MaxNodes = 500_000
	// MaxKeys bounds one mapping, and MaxKeyLength one key.
	MaxKeys      = 1000
	MaxKeyLength = 100
)

func tooDeep(at Position) error {
	return at.Errorf("mappings and lists are nested deeper than the limit of %d", MaxDepth)
}

func tooMany(at Position) error {
	return at.Errorf("the document, with its aliases expanded, passes the limit of %d keys and values or %d MiB", MaxNodes, 4*MaxBytes>>20)
}

// marks estimates the tokens in a text before the scanner spends some 300 bytes on each.
func marks(data []byte) int {
	count := 0
	for _, mark := range []string{"[", "]", "{", "}", ",", ":", "- ", "? ", "&", "!", "*", "#"} {
		count += bytes.Count(data, []byte(mark))
	}
	return count
}

// checkLimits runs before the parser, whose cost grows with the square of depth and of a mapping's size.
func (b *builder) checkLimits(tokens token.Tokens) error {
	type level struct{ column, keys int }
	var block []level
	flow := 0
	for i, t := range tokens {
		isKey := i+1 < len(tokens) && tokens[i+1].Type == token.MappingValueType
		switch {
		case isKey && len(t.Value) > MaxKeyLength:
			return b.at(t).Errorf("the key is longer than the limit of %d characters", MaxKeyLength)
		case t.Type == token.SequenceStartType || t.Type == token.MappingStartType:
			flow++
		case t.Type == token.SequenceEndType || t.Type == token.MappingEndType:
			flow = max(0, flow-1)
		case flow == 0 && (isKey || t.Type == token.SequenceEntryType || t.Type == token.MappingKeyType):
			for len(block) > 0 && block[len(block)-1].column > t.Position.Column {
				block = block[:len(block)-1]
			}
			if len(block) == 0 || block[len(block)-1].column < t.Position.Column {
				block = append(block, level{column: t.Position.Column})
			}
			if top := &block[len(block)-1]; t.Type != token.SequenceEntryType {
				if top.keys++; top.keys > MaxKeys {
					return b.at(t).Errorf("the mapping has more keys than the limit of %d", MaxKeys)
				}
			}
		}
		if flow+len(block) > MaxDepth {
			return tooDeep(b.at(t))
		}
	}
	return nil
}

// count charges for a node that is about to be placed at the given depth, before any copy is made.
func (b *builder) count(node *Node, at Position, depth int) error {
	b.nodes, b.text = b.nodes+1+len(node.Entries), b.text+len(node.Text)
	switch {
	case depth > MaxDepth:
		return tooDeep(at)
	case b.nodes > MaxNodes || b.text > 4*MaxBytes:
		return tooMany(at)
	}
	for _, entry := range node.Entries {
		if err := b.count(entry.Value, at, depth+1); err != nil {
			return err
		}
	}
	for _, item := range node.Items {
		if err := b.count(item, at, depth+1); err != nil {
			return err
		}
	}
	return nil
}
