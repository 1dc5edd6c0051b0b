package text

import (
	"encoding/csv"
	"errors"
	"io"
	"iter"
	"regexp"
	"strings"
)

// Separators are the characters that spreadsheets put between cells.
const Separators = ",;\t|"

// Rows reads the file as CSV from the line with the given number. Cells are trimmed, and empty rows
// are left out. A row is valid until the next is read.
func (f *File) Rows(separator rune, firstLine int) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		content := f.Content
		for range firstLine - 1 {
			_, content, _ = strings.Cut(content, "\n")
		}
		// An open quote would make one row of the whole file.
		source := &io.LimitedReader{R: strings.NewReader(content)}
		reader := csv.NewReader(source)
		reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord = separator, -1, true
		reader.TrimLeadingSpace = separator != '\t'
		var row Line
		for {
			source.N = 2 * int64(maxLine)
			cells, err := reader.Read()
			if source.N == 0 {
				yield(nil, f.Errorf("a row is longer than the limit of %v; look for a quote that is not closed", maxLine))
				return
			}
			if errors.Is(err, io.EOF) {
				return
			}
			if failure, ok := errors.AsType[*csv.ParseError](err); ok {
				yield(nil, Field{File: f, Line: firstLine - 1 + failure.StartLine, Column: 1}.Errorf("%w", failure.Err))
				return
			}
			row = row[:0]
			filled := false
			for i, cell := range cells {
				line, column := reader.FieldPos(i)
				row = append(row, Field{Text: strings.TrimSpace(cell), File: f, Line: firstLine - 1 + line, Column: column})
				filled = filled || row[i].Text != ""
			}
			if filled && !yield(row, nil) {
				return
			}
		}
	}
}

// IsComment tells a note from a spreadsheet's error, such as #REF! or #N/A, and from a row's label, such as #3.
func (l Line) IsComment() bool {
	rest, marked := strings.CutPrefix(l[0].Text, "#")
	return marked && !notComment.MatchString(rest)
}

var (
	notComment    = regexp.MustCompile(`^([A-Z/0]+[!?]|N/A|\d+)$`)
	leadingNumber = regexp.MustCompile(`^[+-]?[\d.,]+(?:[ '’\x{a0}\x{202f}]\d{3}[\d.,]*)*`)
	twoReadings   = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}[.,]\d{3}$`)
	grouped       = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}(?:(?:_\d{2})*_\d{3})+(?:\.\d*)?$`)
	groupMarks    = strings.NewReplacer(" ", "_", "'", "_", "’", "_", "\u00a0", "_", "\u202f", "_")
	swapMarks     = strings.NewReplacer(",", ".", ".", ",")
)

func (f Field) digits() string {
	if strings.Trim(f.Text, "0123456789") == "" {
		return f.Text
	}
	return leadingNumber.FindString(f.Text)
}

// HasTwoReadings reports whether a number such as 1,500 or 1.500 depends on the decimal mark.
func (f Field) HasTwoReadings() bool {
	return strings.ContainsAny(f.Text, ".,") && twoReadings.MatchString(f.digits())
}

// DecimalMark returns '.' or ',' if the number shows which one its writer used, or else 0.
func (f Field) DecimalMark() byte {
	digits := f.digits()
	last := strings.LastIndexAny(digits, ".,")
	switch {
	case last < 0 || f.HasTwoReadings():
		return 0
	case strings.IndexByte(digits, digits[last]) == last:
		return digits[last]
	case digits[last] == ',':
		return '.'
	}
	return ','
}

// Plain rewrites a number that has the given decimal mark with a point, and without grouped thousands.
// A number that does not fit the mark is an error.
func (f Field) Plain(mark byte) (Field, error) {
	written := f.digits()
	if strings.Trim(written, "0123456789") == "" {
		return f, nil
	}
	digits := written
	if mark == ',' {
		digits = swapMarks.Replace(digits)
	}
	digits = strings.ReplaceAll(groupMarks.Replace(digits), ",", "_")
	if strings.Contains(digits, "_") && !grouped.MatchString(digits) || strings.Count(digits, ".") > 1 {
		return f, f.Errorf("%s is not a number whose decimal mark is %q, as in the rest of the file", f.Quoted(), string(mark))
	}
	f.Text = strings.ReplaceAll(digits, "_", "") + f.Text[len(written):]
	return f, nil
}
