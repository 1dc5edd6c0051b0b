package document

import (
	"bytes"
	"slices"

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
	// MaxGaps bounds the values that are left out, together with the anchors and tags, which may lack one.
	MaxGaps = 1000
)

func tooDeep(at Position) error {
	return at.Errorf("mappings and lists are nested deeper than the limit of %d", MaxDepth)
}

func tooMany(at Position) error {
	return at.Errorf("the document, with its aliases expanded, passes the limit of %d keys and values or %d MiB", MaxNodes, 4*MaxBytes>>20)
}

// marks estimates the tokens in a text before the scanner spends some 300 bytes on each.
func marks(data []byte) int {
	count := bytes.Count(data, []byte(`"`))/2 + bytes.Count(data, []byte(`'`))/2
	for _, mark := range []string{"[", "]", "{", "}", ",", ":", "- ", "-\n", "-\r", "-\t", "?", "&", "!", "*", "#", "...", "|", ">", "\n%"} {
		count += bytes.Count(data, []byte(mark))
	}
	return count
}

// shape follows a stream of tokens. The parser's cost grows with the square of the depth, of a mapping's size,
// and of the number of documents and missing values, so those are bounded before it runs.
type shape struct {
	block, flow   []level
	gaps, borders int
}

type level struct {
	column, keys int
	isMapping    bool
	// hasValue says that the present entry of a flow mapping has had its colon.
	hasValue bool
}

func (b *builder) checkLimits(all token.Tokens) error {
	tokens := slices.DeleteFunc(slices.Clone(all), func(t *token.Token) bool { return t.Type == token.CommentType })
	var s shape
	for i, t := range tokens {
		next := tokens[min(i+1, len(tokens)-1)]
		isKey := next != t && next.Type == token.MappingValueType
		keys := 0
		switch t.Type {
		case token.AnchorType, token.TagType, token.MappingKeyType:
			s.gaps++
		case token.DocumentHeaderType, token.DocumentEndType, token.DirectiveType:
			s.borders++
		case token.SequenceStartType, token.MappingStartType:
			s.flow = append(s.flow, level{isMapping: t.Type == token.MappingStartType})
		default:
			if len(s.flow) > 0 {
				keys = s.inFlow(t, next)
			} else {
				keys = s.inBlock(t, next, isKey)
			}
		}
		const mostBorders = 16
		switch at := b.at(t); {
		case isKey && len(t.Value) > MaxKeyLength:
			return at.Errorf("the key is longer than the limit of %d characters", MaxKeyLength)
		case keys > MaxKeys:
			return at.Errorf("the mapping has more keys than the limit of %d", MaxKeys)
		case s.gaps > MaxGaps:
			return at.Errorf("missing values, anchors and tags pass their limit of %d in all", MaxGaps)
		case s.borders > mostBorders:
			return at.Errorf("the file has many YAML documents, and may hold one")
		case len(s.flow)+len(s.block) > MaxDepth:
			return tooDeep(at)
		}
	}
	return nil
}

// inFlow takes a token between brackets, and returns the keys that its mapping has so far.
func (s *shape) inFlow(t, next *token.Token) int {
	ends := func(t *token.Token) bool {
		return t.Type == token.CollectEntryType || t.Type == token.MappingEndType || t.Type == token.SequenceEndType
	}
	top := &s.flow[len(s.flow)-1]
	switch {
	case t.Type == token.SequenceEntryType, t.Type == token.MappingValueType && (ends(next) || top.hasValue):
		s.gaps++
	case t.Type == token.MappingValueType:
		top.hasValue = true
	case ends(t):
		if top.isMapping {
			top.keys++
		}
		if top.isMapping && !top.hasValue && t.Prev.Type != token.MappingStartType && !ends(t.Prev) {
			s.gaps++
		}
		top.hasValue = false
		if t.Type != token.CollectEntryType {
			s.flow = s.flow[:len(s.flow)-1]
		}
	}
	return top.keys
}

// inBlock is inFlow for a token that its indentation places.
func (s *shape) inBlock(t, next *token.Token, isKey bool) int {
	isDash := t.Type == token.SequenceEntryType
	if isKey || isDash {
		for len(s.block) > 0 && s.block[len(s.block)-1].column > t.Position.Column {
			s.block = s.block[:len(s.block)-1]
		}
		if len(s.block) == 0 || s.block[len(s.block)-1].column < t.Position.Column {
			s.block = append(s.block, level{column: t.Position.Column})
		}
	}
	if len(s.block) == 0 {
		return 0
	}
	top := &s.block[len(s.block)-1]
	if isKey {
		top.keys++
	}
	// A list may begin in the column of its key.
	isOwnList := !isDash && next.Type == token.SequenceEntryType && next.Position.Column == top.column
	if (isDash || t.Type == token.MappingValueType) && next.Position.Column <= top.column && !isOwnList {
		s.gaps++
	}
	return top.keys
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
