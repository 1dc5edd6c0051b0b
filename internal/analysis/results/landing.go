package results

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// Settle completes results whose writer was killed as it moved them into place. If it cannot, they stay incomplete.
func Settle(dir string) {
	if !exists(filepath.Join(dir, landingDir)) {
		return
	}
	if lock, err := takeLock(dir, ""); err == nil {
		defer lock.Release()
		_, _ = land(dir)
	}
}

// land moves sealed files into their folder, and returns the new names of users' files that it had to set aside.
// Each step can be repeated, and summary.json is absent from the first change to the last.
func land(dir string) (setAside []string, err error) {
	sealed := filepath.Join(dir, landingDir)
	if !exists(sealed) {
		return nil, nil
	}
	incoming, err := filesUnder(sealed)
	if err != nil {
		return nil, err
	}
	// The root keeps a symbolic link in the folder from leading a removal outside it.
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	l := landing{root: root}
	if exists(filepath.Join(sealed, manifestFile)) {
		if err := l.makeRoom(incoming, readManifest(dir), readManifest(sealed)); err != nil {
			return l.setAside, err
		}
	}
	last := len(incoming)
	if i := slices.Index(incoming, SummaryFile); i >= 0 {
		incoming, last = append(slices.Delete(incoming, i, i+1), SummaryFile), last-1
	}
	if err := l.move(incoming[:last]); err != nil {
		return l.setAside, err
	}
	if err := l.move(incoming[last:]); err != nil {
		return l.setAside, err
	}
	return l.setAside, os.RemoveAll(sealed)
}

type landing struct {
	root     *os.Root
	setAside []string
}

func (l *landing) path(name string) string { return filepath.Join(l.root.Name(), name) }

// makeRoom clears the way for the incoming files, drops what the next manifest lacks, and installs that manifest.
func (l *landing) makeRoom(incoming []string, ours, next *manifest) error {
	leaving := slices.Clone(incoming)
	for _, name := range sortedKeys(ours.sums) {
		if _, stays := next.sums[name]; !stays {
			leaving = append(leaving, name)
		}
	}
	if slices.Contains(leaving, SummaryFile) {
		if err := l.clear(SummaryFile, ours.sums[SummaryFile]); err != nil {
			return err
		}
	}
	for _, part := range leavingParts(l.path(landingDir), ours, next) {
		if err := l.clearPart(part, ours.parts[part]); err != nil {
			return err
		}
	}
	for _, name := range leaving {
		if err := l.clear(name, ours.sums[name]); err != nil {
			return err
		}
	}
	return l.root.Rename(filepath.Join(landingDir, manifestFile), manifestFile)
}

// leavingParts lists the parts that must make way for the sealed files.
func leavingParts(sealed string, ours, next *manifest) []string {
	leaving := map[string]bool{}
	for part, origin := range ours.parts {
		if next.parts[part] != origin {
			leaving[part] = true
		}
	}
	for part := range next.parts {
		if exists(filepath.Join(sealed, part, manifestFile)) {
			leaving[part] = true
		}
	}
	return sortedKeys(leaving)
}

// clearPart removes the results in a part if they have the origin. Any other run stays whole, under a new name if it is in the way.
func (l *landing) clearPart(part, origin string) error {
	if l.obstacle(filepath.Join(part, manifestFile)) != "" {
		return nil
	}
	if found, holdsRun := Origin(l.path(part)); origin == "" || found != origin {
		if holdsRun && exists(l.path(filepath.Join(landingDir, part, manifestFile))) {
			// With a suffix, it would still match the patterns by which scripts find the parts.
			return l.rename(part, func(number string) string {
				return filepath.Join(filepath.Dir(part), "orig"+number+"."+filepath.Base(part))
			})
		}
		return nil
	}
	ours := readManifest(l.path(part))
	for _, name := range append([]string{SummaryFile}, sortedKeys(ours.sums)...) {
		if err := l.clear(filepath.Join(part, name), ours.sums[name]); err != nil {
			return err
		}
	}
	_ = syscall.Rmdir(l.path(filepath.Join(part, locksDir))) // a killed run may have left it
	return errors.Join(l.root.RemoveAll(filepath.Join(part, stagingDir)), l.remove(filepath.Join(part, manifestFile)))
}

// obstacle returns the folder on the way to a name that is really a file or a link, if there is one.
func (l *landing) obstacle(name string) (found string) {
	for dir := filepath.Dir(name); dir != "."; dir = filepath.Dir(dir) {
		if info, err := l.root.Lstat(dir); err == nil && !info.IsDir() {
			found = dir
		}
	}
	return found
}

// clear frees a name: it removes a file that has the sum, and renames anything else.
func (l *landing) clear(name, sum string) error {
	if l.obstacle(name) != "" {
		return nil
	}
	info, err := l.root.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case sum != "" && info.Mode().IsRegular():
		if now, err := sumOf(l.path(name)); err == nil && now == sum {
			return l.remove(name)
		}
	}
	return l.putAside(name)
}

// remove removes a file, and the folders that it leaves empty.
func (l *landing) remove(name string) error {
	err := l.root.Remove(name)
	for dir := filepath.Dir(name); dir != "." && syscall.Rmdir(l.path(dir)) == nil; {
		dir = filepath.Dir(dir)
	}
	return err
}

func (l *landing) putAside(name string) error {
	return l.rename(name, func(number string) string { return name + ".orig" + number })
}

// rename takes the first free name of those that aside gives for "", "2", "3" and so on.
func (l *landing) rename(name string, aside func(number string) string) error {
	free := aside("")
	for number := 2; exists(l.path(free)); number++ {
		free = aside(strconv.Itoa(number))
	}
	l.setAside = append(l.setAside, free)
	return l.root.Rename(name, free)
}

// move puts sealed files in place, and their names on the disk.
func (l *landing) move(names []string) error {
	for _, name := range names {
		var err error
		if obstacle := l.obstacle(name); obstacle != "" {
			err = l.putAside(obstacle)
		} else {
			// After a kill, the user may have taken the name since it was cleared.
			err = l.clear(name, "")
		}
		if err == nil {
			_, err = makeFolders(l.path(filepath.Dir(name)))
		}
		if err == nil {
			err = l.root.Rename(filepath.Join(landingDir, name), name)
		}
		if err != nil {
			return err
		}
	}
	return syncAll(foldersOf(l.root.Name(), names)...)
}

// filesUnder lists the files below dir by their paths from dir, but for its manifest and rocelab's working folders.
func filesUnder(dir string) ([]string, error) {
	var names []string
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), ownPrefix):
			return fs.SkipDir
		case !entry.IsDir() && name != manifestFile:
			names = append(names, name)
		}
		return err
	})
	return names, err
}
