package results

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// manifestFile lists what rocelab wrote in a folder. The lines without a # are those of sha256sum.
const manifestFile = ownPrefix + "files"

const (
	originMark = "#origin "
	partMark   = "#part "
	addedMark  = "#added "
)

// manifest says what rocelab may remove from a folder: a file that still has its sum, and a part that has its origin.
type manifest struct {
	// sums is by name. Release 0.1.0 kept names alone, so its files have the empty sum, which no file matches.
	sums map[string]string
	// added marks the files that came after the results, such as a report.
	added map[string]bool
	// parts has the origins of the results folders inside that belong to this one, such as a sweep's runs.
	parts map[string]string
	// origin says what made this folder, if it is a part.
	origin string
}

func newManifest() *manifest {
	return &manifest{sums: map[string]string{}, added: map[string]bool{}, parts: map[string]string{}}
}

// readManifest returns an empty manifest if the folder has none.
func readManifest(dir string) *manifest {
	m := newManifest()
	text, _ := os.ReadFile(filepath.Join(dir, manifestFile)) // without it, no file counts as ours
	for line := range strings.SplitSeq(string(text), "\n") {
		if origin, found := strings.CutPrefix(line, originMark); found {
			m.origin = origin
		} else if name, found := strings.CutPrefix(line, addedMark); found {
			m.added[name] = true
		} else if part, found := strings.CutPrefix(line, partMark); found {
			origin, name, _ := strings.Cut(part, " ")
			m.parts[name] = origin
		} else if sum, name, found := strings.Cut(line, "  "); found {
			m.sums[name] = sum
		} else {
			m.sums[line] = ""
		}
	}
	outside := func(name, _ string) bool { return !filepath.IsLocal(name) || filepath.Clean(name) == "." }
	maps.DeleteFunc(m.sums, outside)
	maps.DeleteFunc(m.parts, outside)
	return m
}

func (m *manifest) write(out io.Writer) error {
	var text strings.Builder
	if m.origin != "" {
		fmt.Fprintln(&text, originMark+m.origin)
	}
	for _, name := range sortedKeys(m.sums) {
		if m.sums[name] != "" {
			text.WriteString(m.sums[name] + "  ")
		}
		fmt.Fprintln(&text, name)
	}
	for _, name := range sortedKeys(m.added) {
		fmt.Fprintln(&text, addedMark+name)
	}
	for _, name := range sortedKeys(m.parts) {
		fmt.Fprintln(&text, partMark+m.parts[name], name)
	}
	_, err := io.WriteString(out, text.String())
	return err
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// sumOf returns a file's SHA-256.
func sumOf(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// errChanged is wrapped by the error for a file that no longer holds what rocelab wrote.
var errChanged = errors.New("has changed since rocelab wrote it")

// CheckSums fails unless the named files in dir have these SHA-256 sums. A changed file comes before a missing one.
func CheckSums(dir string, sums map[string]string) error {
	var missing error
	for _, name := range sortedKeys(sums) {
		switch sum, err := sumOf(filepath.Join(dir, name)); {
		case errors.Is(err, fs.ErrNotExist):
			missing = err
		case err != nil:
			return err
		case sum != sums[name]:
			return fmt.Errorf("%s %w", name, errChanged)
		}
	}
	return missing
}

// Verify fails if a file of the results in dir has changed or is missing. A report that was added later does not count.
func Verify(dir string) error {
	m := readManifest(dir)
	maps.DeleteFunc(m.sums, func(name, _ string) bool { return m.added[name] })
	return CheckSums(dir, m.sums)
}

// Origin returns what CreatePart was told of the results in dir. It is empty if something else made them.
// holdsRun is false if the folder has no results.
func Origin(dir string) (origin string, holdsRun bool) {
	Settle(dir)
	origin = readManifest(dir).origin
	return origin, origin != "" || exists(filepath.Join(dir, manifestFile)) || exists(filepath.Join(dir, SummaryFile))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
