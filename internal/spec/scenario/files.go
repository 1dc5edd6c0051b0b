package scenario

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rocelab/rocelab/internal/base/document"
)

// Input is a file that a scenario reads.
type Input struct {
	// Name is what the resolved scenario calls it. It is safe to create, and unlike any file of results.
	Name string
	Path string

	embedded []byte
	info     fs.FileInfo // when it was read; nil if it is embedded
}

// CopyTo writes the file, unless it is no longer what the scenario read.
func (in Input) CopyTo(out io.Writer) error {
	if in.info == nil {
		_, err := io.Copy(out, bytes.NewReader(in.embedded))
		return err
	}
	file, err := os.Open(in.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	if now, err := file.Stat(); err != nil || now.Size() != in.info.Size() || !now.ModTime().Equal(in.info.ModTime()) {
		return fmt.Errorf("%s has changed since it was read", in.Path)
	}
	_, err = io.Copy(out, file)
	return err
}

// files is where a scenario's paths lead: a folder on disk, or one in fsys.
type files struct {
	dir  string
	fsys fs.FS
	// inherited are the inputs of a base scenario, whose keys come without a position.
	inherited []Input
}

func (f files) find(written *document.Node) (Input, error) {
	name := written.Text
	if i := slices.IndexFunc(f.inherited, func(in Input) bool { return in.Name == name }); i >= 0 && written.File == "" {
		return f.inherited[i], nil
	}
	// A path on the command line was most likely completed by the shell.
	if fromCommandLine(written) || filepath.IsAbs(name) {
		if info, err := os.Stat(name); err == nil || filepath.IsAbs(name) {
			return Input{Path: name, info: info}, err
		}
	}
	if f.fsys != nil {
		name = path.Join(f.dir, name)
		data, err := fs.ReadFile(f.fsys, name)
		return Input{Path: name, embedded: data}, err
	}
	name = filepath.Join(f.dir, name)
	info, err := os.Stat(name)
	return Input{Path: name, info: info}, err
}

// readInput hands the file that a node names to an importer, and notes it among the scenario's inputs.
func readInput[T any](l *loader, written *document.Node, read func(path string) (T, error)) (result T, in Input, err error) {
	if written.Kind != document.Scalar || written.Text == "" {
		return result, in, written.Errorf("the path of a file belongs here")
	}
	in, err = l.files.find(written)
	if errors.Is(err, fs.ErrNotExist) {
		return result, in, written.Errorf("there is no file %s (%w); paths are relative to the scenario", in.Path, fs.ErrNotExist)
	} else if err != nil {
		return result, in, written.Errorf("%w", err)
	}
	in = l.addInput(in)
	if in.info != nil {
		result, err = read(in.Path)
		return result, in, err
	}
	// The importers read from disk.
	folder, err := os.MkdirTemp("", "rocelab-input-")
	if err != nil {
		return result, in, err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	copied := filepath.Join(folder, path.Base(in.Path))
	if err := os.WriteFile(copied, in.embedded, 0o600); err != nil {
		return result, in, err
	}
	result, err = read(copied)
	if placed, ok := errors.AsType[*document.Error](err); ok && placed.File == copied {
		placed.File = in.Path
	}
	return result, in, err
}

var (
	unsafeInName = regexp.MustCompile(`^[^A-Za-z0-9]+|[^A-Za-z0-9_.-]+`)
	inputMark    = regexp.MustCompile(`\.input\d*(\.|$)`)
)

// addInput keeps a name's start and extension, since importers take hints from them: flow.txt becomes flow.input.txt.
func (l *loader) addInput(in Input) Input {
	if i := slices.IndexFunc(l.Inputs, func(known Input) bool { return known.Path == in.Path }); i >= 0 {
		return l.Inputs[i]
	}
	const longestStem, longestExtension = 60, 10
	base := inputMark.ReplaceAllString(unsafeInName.ReplaceAllString(filepath.Base(in.Path), "_"), "$1")
	extension := filepath.Ext(base)
	stem := strings.TrimSuffix(base, extension)
	stem, extension = stem[:min(len(stem), longestStem)], extension[:min(len(extension), longestExtension)]
	in.Name = stem + ".input" + extension
	for n := 2; slices.ContainsFunc(l.Inputs, func(known Input) bool { return strings.EqualFold(known.Name, in.Name) }); n++ {
		in.Name = fmt.Sprintf("%s.input%d%s", stem, n, extension)
	}
	l.Inputs = append(l.Inputs, in)
	return in
}
