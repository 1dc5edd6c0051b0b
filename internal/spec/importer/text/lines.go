package text

import (
	"fmt"
	"iter"
	"strings"
	"unicode"

	"github.com/rocelab/rocelab/internal/base/document"
	"github.com/rocelab/rocelab/units"
)

// Line is the fields of a line. It has at least one.
type Line []Field

// Numbers counts the fields before the first that does not start like a number. What follows is often a note.
func (l Line) Numbers() int {
	for i, field := range l {
		if !field.IsNumber() {
			return i
		}
	}
	return len(l)
}

// Errorf returns an error at the line's start.
func (l Line) Errorf(format string, args ...any) error { return l[0].Errorf(format, args...) }

// Reader hands out a file's lines, without blank ones and comments. A copy reads on by itself.
type Reader struct {
	file    *File
	rest    string
	number  int
	pending Line
}

// Reader starts at the file's first line.
func (f *File) Reader() Reader { return Reader{file: f, rest: f.Content} }

// Next returns the next line, or nil at the end.
func (r *Reader) Next() Line {
	line := r.pending
	for r.pending = nil; len(line) == 0; {
		if r.rest == "" {
			return nil
		}
		var content string
		content, r.rest, _ = strings.Cut(r.rest, "\n")
		r.number++
		line = r.split(content)
	}
	return line
}

// Unread makes the fields, if there are any, the next line.
func (r *Reader) Unread(fields Line) { r.pending = fields }

// Lines reads the remaining lines.
func (r *Reader) Lines() iter.Seq[Line] {
	return func(yield func(Line) bool) {
		for line := r.Next(); line != nil; line = r.Next() {
			if !yield(line) {
				return
			}
		}
	}
}

// split cuts at white space, ends at a comment, and keeps a number and its unit together, as in "100 Gb/s".
func (r *Reader) split(content string) Line {
	var line Line
	for rest := content; ; {
		rest = strings.TrimLeftFunc(rest, unicode.IsSpace)
		if rest == "" || rest[0] == '#' || strings.HasPrefix(rest, "// ") || line == nil && strings.HasPrefix(rest, "//") {
			return line
		}
		var word string
		start := len(content) - len(rest)
		word, rest = cutWord(rest)
		if last := len(line) - 1; last >= 0 && isUnit(word) && line[last].isBareNumber() {
			line[last].Text += " " + word
			continue
		}
		if line == nil {
			line = make(Line, 0, 6)
		}
		line = append(line, Field{Text: word, File: r.file, Line: r.number, Column: start + 1})
	}
}

// cutWord takes a quoted word, or ends at white space or at a comment that touches a number.
// A "#" may be part of a file's name.
func cutWord(content string) (word, rest string) {
	// Most words of a long file are plain numbers.
	end := 0
	for end < len(content) && (isDigit(content[end]) || content[end] == '.') {
		end++
	}
	if end == len(content) || content[end] == ' ' {
		return content[:end], content[end:]
	}
	if content[0] == '"' {
		word, rest, closed := strings.Cut(content[1:], `"`)
		if closed && word != "" && (rest == "" || rest[0] == ' ' || rest[0] == '\t') {
			return word, rest
		}
	}
	word = content
	if end := strings.IndexFunc(word, unicode.IsSpace); end >= 0 {
		word = word[:end]
	}
	if before, _, found := strings.Cut(word, "#"); found && (Field{Text: before}).isBareNumber() {
		word = before
	}
	return word, content[len(word):]
}

// unitEndings spares most words the full test.
const unitEndings = "%bBcCeEgGhHiIkKmMnNsStT"

func isUnit(word string) bool {
	const longest = len("Gbits/s")
	// What is left of "µs" in another encoding is kept with its number, which is then refused.
	if word == "\ufffds" {
		return true
	}
	if len(word) > longest || (Field{Text: word}).IsNumber() || !strings.Contains(unitEndings, word[len(word)-1:]) {
		return false
	}
	_, notTime := units.ParseTime("1" + word)
	_, notRate := units.ParseRate("1" + word)
	_, notSize := units.ParseBytes("1" + word)
	// The last are ambiguous, and refused once they are joined to their number.
	return notTime == nil || notRate == nil || notSize == nil || word == "%" ||
		strings.HasSuffix(word, "Bps") || strings.HasSuffix(word, "B/s") || len(word) == 2 && word[1] == 'b'
}

// Field is a word or a cell, and where it stands.
type Field struct {
	Text         string
	File         *File
	Line, Column int
}

// Position returns the field's file, line and column.
func (f Field) Position() document.Position {
	return document.Position{File: f.File.Path, Line: f.Line, Column: f.Column}
}

// Errorf returns an error that starts with the field's position.
func (f Field) Errorf(format string, args ...any) error { return f.Position().Errorf(format, args...) }

// Is reports whether the field is the word, in any letter case.
func (f Field) Is(word string) bool { return strings.EqualFold(f.Text, word) }

// Quoted returns the text for a message, shortened if it is long.
func (f Field) Quoted() string {
	const longest = 60
	switch {
	case len(f.Text) > longest:
		return fmt.Sprintf("%.*q...", longest, f.Text)
	case strings.ContainsRune(f.Text, unicode.ReplacementChar):
		return fmt.Sprintf("%q (which is not saved as UTF-8)", f.Text)
	}
	return fmt.Sprintf("%q", f.Text)
}
