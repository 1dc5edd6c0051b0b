package text

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"github.com/rocelab/rocelab/units"
)

func TestLinesKeepTheirPlaces(t *testing.T) {
	file, err := Decode("f", []byte("\xef\xbb\xbf# title\r\n\r\n  7\t100 Gb/s 1 µs 5# note\r\n// old\rrun#2.txt 3 \"my hosts\" // why\n"))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	lines := file.Reader()
	for line := range lines.Lines() {
		for _, field := range line {
			got = append(got, fmt.Sprint(field.Position(), "=", field.Text))
		}
	}
	const want = "f:3:3=7|f:3:5=100 Gb/s|f:3:14=1 µs|f:3:20=5|f:5:1=run#2.txt|f:5:11=3|f:5:13=my hosts"
	if strings.Join(got, "|") != want {
		t.Errorf("got %q", got)
	}
}

func TestEncodings(t *testing.T) {
	for _, raw := range []string{"1µ", "\ufeff1µ", "\xff\xfe1\x00\xb5\x00", "\xfe\xff\x001\x00\xb5"} {
		if file, err := Decode("f", []byte(raw)); err != nil || file.Content != "1µ" {
			t.Errorf("%q gives %v, %v", raw, file, err)
		}
	}
}

func TestWhatIsNoTextFileIsRefused(t *testing.T) {
	folder := t.TempDir()
	for name, content := range map[string]string{
		"large": strings.Repeat("1\n", 1_500_001), "long": "1\n" + strings.Repeat("1 ", 600_000),
		"sheet": "PK\x03\x04\x14\x00", "unmarked": "1\x00\n\x00", "program": "\x7fELF\x00\x00",
	} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if err := syscall.Mkfifo(filepath.Join(folder, "pipe"), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"large": "the limit for its kind is 3MB", "long": "long:2: the line is longer", "sheet": "save it as plain text or CSV", "unmarked": "in UTF-8",
		"program": "not a text file", "pipe": "a pipe or a device", ".": "a folder", "absent": "absent: no such file",
	} {
		if _, err := Open(filepath.Join(folder, name), 3e6); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
	if head, err := OpenHead(filepath.Join(folder, "large")); err != nil || len(head.Content) != 2<<20 {
		t.Errorf("the head of a large file: %v", err)
	}
}

func TestTheQuickWayReadsTimesAsTheFullOneDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[0-9]{1,15}(\.[0-9]{0,14})?`).Draw(t, "text")
		unit := rapid.SampledFrom([]string{"ns", "us", "ms", "s"}).Draw(t, "unit")
		want, refusal := units.ParseTime(text + unit)
		if got, err := (Field{File: &File{}, Text: text}).Time("time", unit); got != want || (err == nil) != (refusal == nil) {
			t.Errorf("got %v, %v; want %v, %v", got, err, want, refusal)
		}
	})
}

func TestAnOpenQuoteDoesNotSwallowALargeFile(t *testing.T) {
	var last error
	for _, err := range (&File{Content: "a,\"b\n" + strings.Repeat("1,2\n", 1<<20)}).Rows(',', 1) {
		last = err
	}
	if last == nil || !strings.Contains(last.Error(), "a quote that is not closed") {
		t.Errorf("got %v", last)
	}
}

func TestSpreadsheetNumbers(t *testing.T) {
	for _, c := range []struct {
		text         string
		shows        byte
		point, comma string // "" if it does not fit the mark
	}{
		{"1500", 0, "1500", "1500"}, {"1,500", 0, "1500", "1.500"}, {"1.500 KB", 0, "1.500 KB", "1500 KB"},
		{"0,500", ',', "", "0.500"}, {"2.5us", '.', "2.5us", ""}, {"1.234.567", ',', "", "1234567"},
		{"1,234.5", '.', "1234.5", ""}, {"1 234,5", ',', "", "1234.5"}, {"12,34,567", '.', "1234567", ""}, {"1'000", 0, "1000", "1000"},
	} {
		field := Field{File: &File{}, Text: c.text}
		if got := field.DecimalMark(); got != c.shows {
			t.Errorf("%s shows the mark %q", c.text, got)
		}
		for mark, want := range map[byte]string{'.': c.point, ',': c.comma} {
			if got, err := field.Plain(mark); (err != nil) != (want == "") || err == nil && got.Text != want {
				t.Errorf("%s with %q gives %s, %v", c.text, mark, got.Text, err)
			}
		}
	}
}
