package results

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// land moves sealed files into their folder, and returns the new names of users' files that it had to set aside.
// Each step can be repeated, and summary.json is absent from the first change to the last.
func land(dir string) (setAside []string, err error) {
	sealed := filepath.Join(dir, landingDir)
	if _, err := os.Lstat(sealed); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	incoming, err := filesUnder(sealed)
	if err != nil {
		return nil, err
	}
	if i := slices.Index(incoming, SummaryFile); i >= 0 {
		incoming = append(slices.Delete(incoming, i, i+1), SummaryFile)
	}
	// The root keeps a symbolic link in the folder from leading a removal outside it.
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	l := landing{root: root, ours: readManifest(dir)}
	if next := readManifest(sealed); next != nil {
		if err := l.makeRoom(incoming, next); err != nil {
			return nil, err
		}
	}
	for _, name := range incoming {
		if err := l.move(name); err != nil {
			return nil, err
		}
	}
	return l.setAside, os.RemoveAll(sealed)
}

type landing struct {
	root           *os.Root
	ours, setAside []string
}

// makeRoom clears the way for the incoming files, drops those that the next manifest lacks, and installs it.
func (l *landing) makeRoom(incoming, next []string) error {
	if slices.Contains(l.ours, SummaryFile) && !slices.Contains(next, SummaryFile) {
		incoming = append(slices.Clone(incoming), SummaryFile)
	}
	for _, name := range slices.Backward(incoming) {
		if err := l.clear(name); err != nil {
			return err
		}
	}
	for _, name := range l.ours {
		if !slices.Contains(next, name) {
			// A failure leaves a stale file or a folder that is not empty, and loses nothing.
			for name != "." && l.root.Remove(name) == nil {
				name = filepath.Dir(name)
			}
		}
	}
	return l.move(manifestFile)
}

// clear frees a name: it removes a file of ours, and renames anything else that has it or blocks its folder.
func (l *landing) clear(name string) error {
	for dir := filepath.Dir(name); dir != "."; dir = filepath.Dir(dir) {
		if info, err := l.root.Lstat(dir); err == nil && !info.IsDir() {
			return l.putAside(dir)
		}
	}
	info, err := l.root.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.Mode().IsRegular() && slices.Contains(l.ours, name):
		return l.root.Remove(name)
	}
	return l.putAside(name)
}

func (l *landing) putAside(name string) error {
	for attempt, aside := 2, name+".orig"; ; attempt, aside = attempt+1, fmt.Sprintf("%s.orig%d", name, attempt) {
		if _, err := l.root.Lstat(aside); err != nil {
			l.setAside = append(l.setAside, aside)
			return l.root.Rename(name, aside)
		}
	}
}

func (l *landing) move(name string) error {
	if _, err := makeFolders(filepath.Join(l.root.Name(), filepath.Dir(name))); err != nil {
		return err
	}
	return l.root.Rename(filepath.Join(landingDir, name), name)
}

// filesUnder lists the files below dir, but for the manifest, by their paths from dir.
func filesUnder(dir string) ([]string, error) {
	var names []string
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && name != manifestFile {
			names = append(names, name)
		}
		return err
	})
	return names, err
}

// readManifest returns nil if the folder has none.
func readManifest(dir string) []string {
	text, err := os.ReadFile(filepath.Join(dir, manifestFile))
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(strings.Split(string(text), "\n"), func(name string) bool { return !filepath.IsLocal(name) })
}
