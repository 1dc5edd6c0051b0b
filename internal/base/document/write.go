package document

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
)

const lineWidth = 110

var (
	plainText  = regexp.MustCompile(`^[A-Za-z0-9_/]([A-Za-z0-9_./%+=<>* -]*[A-Za-z0-9_./%*])?$`)
	jsonNumber = regexp.MustCompile(`^(0|[1-9][0-9]*)(\.[0-9]+)?$`)
)

func quoted(text string) string {
	if plainText.MatchString(text) && !strings.EqualFold(text, "null") && !strings.Contains(text, "<<") {
		return text
	}
	return strconv.Quote(text)
}

// String returns the node as YAML on one line.
func (n *Node) String() string {
	var parts []string
	switch n.Kind {
	case Mapping:
		for _, entry := range n.Entries {
			parts = append(parts, quoted(entry.Key)+": "+entry.Value.String())
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case List:
		for _, item := range n.Items {
			parts = append(parts, item.String())
		}
		return "[" + strings.Join(parts, ", ") + "]"
	default:
		return quoted(n.Text)
	}
}

// YAML returns text that Parse reads back to the same tree.
func (n *Node) YAML() []byte {
	if len(n.Entries)+len(n.Items) == 0 {
		return []byte(n.String() + "\n")
	}
	var out bytes.Buffer
	n.writeBlock(&out, "", "")
	return out.Bytes()
}

// writeBlock starts its first line with lead, which is the indent or ends in a list's dash.
func (n *Node) writeBlock(out *bytes.Buffer, lead, indent string) {
	for _, entry := range n.Entries {
		out.WriteString(lead + quoted(entry.Key) + ":")
		// The outermost lists get a line for each item, as people write them.
		line, fits := entry.Value.oneLine(len(indent) + len(entry.Key) + 2)
		if fits && (indent != "" || len(entry.Value.Items) == 0) {
			out.WriteString(" " + line + "\n")
		} else {
			out.WriteString("\n")
			entry.Value.writeBlock(out, indent+"  ", indent+"  ")
		}
		lead = indent
	}
	for _, item := range n.Items {
		if line, fits := item.oneLine(len(indent) + 2); fits && !item.isLabelled() {
			out.WriteString(lead + "- " + line + "\n")
		} else {
			item.writeBlock(out, lead+"- ", indent+"  ")
		}
		lead = indent
	}
}

func (n *Node) isLabelled() bool { return len(n.Entries) == 1 }

func (n *Node) oneLine(used int) (string, bool) {
	line := n.String()
	return line, len(n.Entries)+len(n.Items) == 0 || used+len(line) <= lineWidth
}

// MarshalJSON keeps the order of keys. Plain numbers, true and false lose their quotes.
func (n *Node) MarshalJSON() ([]byte, error) {
	switch {
	case n.Kind == List:
		return json.Marshal(append([]*Node{}, n.Items...))
	case n.Kind == Scalar && (jsonNumber.MatchString(n.Text) || n.Text == "true" || n.Text == "false"):
		return []byte(n.Text), nil
	case n.Kind == Scalar:
		return json.Marshal(n.Text)
	}
	var pairs [][]byte
	for _, entry := range n.Entries {
		key, err := json.Marshal(entry.Key)
		if err != nil {
			return nil, err
		}
		value, err := entry.Value.MarshalJSON()
		if err != nil {
			return nil, err
		}
		pairs = append(pairs, append(append(key, ':'), value...))
	}
	return append(append([]byte{'{'}, bytes.Join(pairs, []byte{','})...), '}'), nil
}
