package importer

import (
	"slices"
	"strings"

	"github.com/rocelab/rocelab/internal/spec/importer/text"
)

// splitAtKeys parts a line that has several settings, as "HAS_WIN 1 VAR_WIN 1". A note ends the settings.
func splitAtKeys(line text.Line) (parts []text.Line) {
	for {
		end := 1 + max(1, line[1:].Numbers())
		if end+1 >= len(line) || !isSetting(line[end].Text, line[end+1].Text) {
			return append(parts, line)
		}
		parts, line = append(parts, line[:end]), line[end:]
	}
}

// isSetting reports whether the simulators would take two words for a key and its value.
func isSetting(key, value string) bool {
	if _, known := configKeys[key]; known && strings.HasSuffix(key, "_FILE") {
		return strings.ContainsAny(value, "./")
	} else if known {
		return text.Field{Text: value}.IsNumber()
	}
	return false
}

// checkComments refuses a setting in a comment or a note, if it would count. The simulators have no comments:
// they read word by word and pass over what is no key. So the file says one thing to them and another to its reader.
func (c *config) checkComments() {
	for i, line := range strings.Split(c.file.Content, "\n") {
		words, offset := strings.Fields(line), 0
		for j, key := range words {
			offset += strings.Index(line[offset:], key)
			at := text.Field{File: c.file, Text: key, Line: i + 1, Column: offset + 1}
			if offset += len(key); j > 0 && j+1 < len(words) && isSetting(key, words[j+1]) && c.wouldCount(at, words[j+1:]) {
				c.fail(at.Errorf("%s %s is in a comment or a note, but the simulator has no comments and obeys it; "+
					"give it a line of its own, or write #%s, which the simulator skips too", key, words[j+1], key))
			}
		}
	}
}

// wouldCount reports whether a setting at that place could change results, and nothing later replaces it.
func (c *config) wouldCount(key text.Field, values []string) bool {
	group, s := configKeys[key.Text], c.settings[key.Text]
	switch {
	case group.only != anyDialect && group.only != c.dialect, slices.Contains([]string{toResults, monitoring, tracing, ns3Generation}, group.reason):
		return false
	case s == nil:
		return true
	case s.name.Line == 0 || s.name.Line > key.Line || s.name.Line == key.Line && s.name.Column >= key.Column:
		return false
	}
	stated := s.values[:min(len(s.values), max(1, s.values.Numbers()))]
	return !slices.EqualFunc(stated, values[:min(len(values), len(stated))], text.Field.Is)
}
