// Package text reads the line-based files that users bring, however an editor or a spreadsheet saved them.
package text

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/rocelab/rocelab/internal/document"
	"github.com/rocelab/rocelab/units"
)

const (
	// maxLine has room for a list of 100,000 switches.
	maxLine = units.MiB
	// maxConverted bounds a text that can triple on its way to UTF-8.
	maxConverted = 100 * units.MB
)

// File is a text in UTF-8 whose lines end in "\n".
type File struct{ Path, Content string }

// Open reads a whole file of at most limit bytes.
func Open(path string, limit units.Bytes) (*File, error) {
	raw, size, err := read(path, limit, true)
	if err != nil {
		return nil, err
	}
	if size > limit {
		return nil, errorAt(path, "the file has %d bytes, and the limit for its kind is %v", size, limit)
	}
	return Decode(path, raw)
}

// OpenHead reads the whole lines among a file's first bytes.
func OpenHead(path string) (*File, error) {
	const head = 2 * maxLine
	raw, size, err := read(path, head, false)
	if err != nil {
		return nil, err
	}
	file, err := Decode(path, raw)
	if err == nil && size > head {
		file.Content = file.Content[:strings.LastIndexByte(file.Content, '\n')+1]
	}
	return file, err
}

// read returns the file's size and up to limit of its bytes, or none if all were wanted and there are more.
func read(path string, limit units.Bytes, all bool) ([]byte, units.Bytes, error) {
	// Opening a pipe would wait for its writer, so look first.
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, 0, plainly(path, err)
	case info.IsDir():
		return nil, 0, errorAt(path, "this is a folder, not a file")
	case !info.Mode().IsRegular():
		return nil, 0, errorAt(path, "this is a pipe or a device; save its contents in a file")
	}
	size := units.Bytes(info.Size())
	if all && size > limit {
		return nil, size, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, plainly(path, err)
	}
	defer file.Close()
	raw := make([]byte, min(size, limit))
	if _, err := io.ReadFull(file, raw); err != nil {
		return nil, 0, plainly(path, err)
	}
	return raw, size, nil
}

// plainly leaves out the name of the system call.
func plainly(path string, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return errorAt(path, "%w", err)
}

var otherKinds = []struct{ magic, advice string }{
	{"\x1f\x8b", "compressed with gzip; unpack it first"},
	{"PK\x03\x04", "a workbook or a zip archive; save the sheet as CSV"},
	{"\xd0\xcf\x11\xe0", "an old Excel workbook; save the sheet as CSV"},
	{"\xd4\xc3\xb2\xa1", `a packet capture; read it with "rocelab decode"`},
	{"\x4d\x3c\xb2\xa1", `a packet capture; read it with "rocelab decode"`},
	{"\xa1\xb2\xc3\xd4", `a packet capture; read it with "rocelab decode"`},
	{"\x0a\x0d\x0d\x0a", `a packet capture; read it with "rocelab decode"`},
	{`{\rtf`, "rich text; save it as plain text"},
}

// A byte-order mark can also stand inside files that were joined, and DOS ended files with Ctrl-Z.
var cleaner = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n", "\ufeff", "", "\u200b", "", "\x1a", "")

// Decode takes UTF-8, UTF-16 or Windows-1252 with any line ending.
func Decode(path string, raw []byte) (*File, error) {
	for _, kind := range otherKinds {
		if bytes.HasPrefix(raw, []byte(kind.magic)) {
			return nil, errorAt(path, "this is %s", kind.advice)
		}
	}
	if from := encodingOf(raw); from != nil {
		if units.Bytes(len(raw)) > maxConverted {
			return nil, errorAt(path, "the file is not UTF-8, and above the limit of %v for other encodings; save it as UTF-8", maxConverted)
		}
		var err error
		if raw, err = from.NewDecoder().Bytes(raw); err != nil {
			return nil, plainly(path, err)
		}
	}
	if bytes.IndexByte(raw, 0) >= 0 {
		return nil, errorAt(path, "this is not a text file in UTF-8 or UTF-16, since it has zero bytes")
	}
	file := &File{Path: path, Content: string(raw)}
	if strings.ContainsAny(file.Content, "\r\ufeff\u200b\x1a") {
		file.Content = cleaner.Replace(file.Content)
	}
	number := 0
	for line := range strings.Lines(file.Content) {
		if number++; units.Bytes(len(line)) > maxLine {
			return nil, document.Position{File: path, Line: number}.Errorf("the line is longer than the limit of %v", maxLine)
		}
	}
	return file, nil
}

// encodingOf returns nil for UTF-8. Without a byte-order mark, UTF-16 shows in the zero half of its first letter.
func encodingOf(raw []byte) encoding.Encoding {
	switch {
	case len(raw) < 2:
	case raw[0] == 0xff && raw[1] == 0xfe, raw[0] != 0 && raw[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case raw[0] == 0xfe && raw[1] == 0xff, raw[0] == 0 && raw[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	if utf8.Valid(raw) || bytes.HasPrefix(raw, []byte("\ufeff")) {
		return nil
	}
	return charmap.Windows1252
}

// Errorf returns an error about the file as a whole.
func (f *File) Errorf(format string, args ...any) error {
	return errorAt(f.Path, format, args...)
}

func errorAt(path, format string, args ...any) error {
	return document.Position{File: path}.Errorf(format, args...)
}
