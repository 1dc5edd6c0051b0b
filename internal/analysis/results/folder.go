package results

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// New files gather in stagingDir. Renaming it to landingDir is the moment that they are complete: only then
// is an earlier result touched, and whoever next opens the folder finishes a landing that a kill cut short.
const (
	ownPrefix  = ".rocelab-"
	stagingDir = ownPrefix + "staging"
	landingDir = ownPrefix + "landing"
)

// DefaultRoot holds the results folders that the user did not name.
const DefaultRoot = "results"

// Folder is an output folder that is being written. Nothing in it changes before Commit.
type Folder struct {
	// Path is the folder as the user named it.
	Path string
	// SetAside lists, after Commit, the new names of the files in the way that may be the user's.
	SetAside []string

	lock             *Lock
	ownsLock, closed bool
	extends          bool
	mutex            sync.Mutex
	staged           *manifest
}

// Create claims a folder for results, which proves that it can be written. With force it may hold
// earlier results, which Commit replaces, and other files, which stay. The caller must call Close.
func Create(path string, force bool) (*Folder, error) {
	folder, err := claim(LockFolder(path, ""))
	if err != nil {
		return nil, err
	}
	if !force {
		err = RequireEmpty(path)
	} else if err = requireUnlocked(path, sortedKeys(readManifest(path).parts)...); err != nil {
		err = cannotWrite(path, err)
	}
	if err != nil {
		folder.Close()
		return nil, err
	}
	return folder, nil
}

// CreatePart is Create for a folder that AddPart has named, and that the lock of the whole does not close to this caller.
// The origin is a word that says what makes the results.
func CreatePart(path, origin string) (*Folder, error) {
	lock, err := takeLock(path, "")
	if err != nil {
		return nil, cannotWrite(path, err)
	}
	folder, err := claim(lock, nil)
	if err == nil {
		folder.staged.origin = origin
	}
	return folder, err
}

// Extend claims a folder in order to add files, such as a report, to what it holds. The caller must call Close.
func Extend(path string) (*Folder, error) {
	folder, err := claim(LockFolder(path, ""))
	if err == nil {
		folder.extends = true
	}
	return folder, err
}

func claim(lock *Lock, err error) (*Folder, error) {
	if err != nil {
		return nil, err
	}
	folder, err := lock.Create()
	if err != nil {
		lock.Release()
		return nil, err
	}
	folder.ownsLock = true
	return folder, nil
}

// Create begins files that replace the results in the locked folder. Closing them does not release the lock.
func (l *Lock) Create() (*Folder, error) {
	folder := &Folder{Path: l.dir, lock: l, staged: newManifest()}
	err := l.held()
	if err == nil {
		folder.SetAside, err = land(l.dir)
	}
	if err == nil {
		err = os.RemoveAll(folder.staging())
	}
	if err == nil {
		_, err = makeFolders(folder.staging())
	}
	if err != nil {
		return nil, cannotWrite(l.dir, err)
	}
	return folder, nil
}

// Extend begins files that add to what the locked folder holds. Closing them does not release the lock.
func (l *Lock) Extend() (*Folder, error) {
	folder, err := l.Create()
	if err == nil {
		folder.extends = true
	}
	return folder, err
}

// RequireEmpty fails if the folder holds anything but what a killed run left.
func RequireEmpty(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ownPrefix) {
			return fmt.Errorf("%s already holds files; choose another --out, or add --force", dir)
		}
	}
	return err
}

// HoldsComplete reports whether Commit would replace results other than those of an interrupted run.
func (f *Folder) HoldsComplete() bool {
	if earlier, err := Open(f.Path); err == nil {
		return !earlier.Summary.Partial
	}
	return len(readManifest(f.Path).sums) > 0
}

// NewPath makes an empty folder under DefaultRoot, named after the input file and the time, and returns its path.
func NewPath(input string) (string, error) {
	name := strings.TrimSuffix(filepath.Base(input), filepath.Ext(input))
	base := filepath.Join(DefaultRoot, name+time.Now().Format("-20060102-150405"))
	for attempt, path := 2, base; ; attempt, path = attempt+1, fmt.Sprintf("%s-%d", base, attempt) {
		made, err := makeFolders(path)
		if err != nil {
			return "", cannotWrite(path, err)
		}
		if slices.Contains(made, path) {
			return path, nil
		}
	}
}

// cannotWrite leaves out the staging path, which would mean nothing to the user.
func cannotWrite(path string, err error) error {
	if errno, found := errors.AsType[syscall.Errno](err); found {
		err = errno
	}
	return fmt.Errorf("cannot write to %s: %w", path, err)
}

func (f *Folder) staging() string { return filepath.Join(f.Path, stagingDir) }

// Write stages a file, whose name may include folders. The writer is buffered and keeps its first error.
// Several files may be written at once.
func (f *Folder) Write(name string, fill func(io.Writer) error) error {
	var sum string
	err := f.lock.held()
	if err == nil {
		sum, err = writeFile(filepath.Join(f.staging(), name), fill)
	}
	if err != nil {
		return cannotWrite(filepath.Join(f.Path, name), err)
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.staged.sums[filepath.Clean(name)] = sum
	return nil
}

// Sum returns the SHA-256 of a staged file.
func (f *Folder) Sum(name string) string { return f.staged.sums[name] }

func writeFile(path string, fill func(io.Writer) error) (sum string, err error) {
	const bufferSize = 64 << 10
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return "", err
	}
	file, err := os.Create(path)
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	out := bufio.NewWriterSize(io.MultiWriter(file, hash), bufferSize)
	err = errors.Join(fill(out), out.Flush(), file.Close())
	return hex.EncodeToString(hash.Sum(nil)), err
}

// AddPart names a folder inside, which CreatePart will fill. Its results go when this folder's are replaced.
func (f *Folder) AddPart(name, origin string) { f.staged.parts[name] = origin }

// Commit puts the staged files on the disk and in place, summary.json last, and removes those of an earlier result.
func (f *Folder) Commit() error {
	if err := f.seal(); err != nil {
		return cannotWrite(f.Path, err)
	}
	setAside, err := f.lock.ReplaceWith(f.staging())
	f.SetAside = append(f.SetAside, setAside...)
	return err
}

// seal adds the manifest to the staged files, and syncs them.
func (f *Folder) seal() error {
	next, names := f.staged, sortedKeys(f.staged.sums)
	if f.extends {
		next = readManifest(f.Path)
		maps.Copy(next.sums, f.staged.sums)
		for _, name := range names {
			next.added[name] = true
		}
	}
	if err := f.lock.held(); err != nil {
		return err
	}
	if _, err := writeFile(filepath.Join(f.staging(), manifestFile), next.write); err != nil {
		return err
	}
	giveTreeToCaller(f.staging())
	paths := foldersOf(f.staging(), names)
	for _, name := range append(names, manifestFile) {
		paths = append(paths, filepath.Join(f.staging(), name))
	}
	return syncAll(paths...)
}

// ReplaceWith makes the complete results in a hidden folder inside the locked one take the place of its own.
// It returns the new names of the files that it set aside.
func (l *Lock) ReplaceWith(hidden string) (setAside []string, err error) {
	if err = l.held(); err == nil {
		err = requireUnlocked(l.dir, leavingParts(hidden, readManifest(l.dir), readManifest(hidden))...)
	}
	if err == nil {
		err = os.Rename(hidden, filepath.Join(l.dir, landingDir))
	}
	if err == nil {
		// A new folder's own name must be on the disk too, and another process may have made its parent.
		folders := []string{l.dir, filepath.Join(l.dir, "..")}
		for _, made := range l.made {
			folders = append(folders, filepath.Dir(made))
		}
		slices.Sort(folders)
		err = syncAll(slices.Compact(folders)...)
	}
	if err == nil {
		setAside, err = land(l.dir)
	}
	if err != nil {
		return setAside, cannotWrite(l.dir, err)
	}
	return setAside, nil
}

// Close releases the folder. Without a Commit it leaves all as it was before. It may be called twice.
func (f *Folder) Close() {
	if f.closed {
		return
	}
	f.closed = true
	if f.lock.held() == nil {
		_ = os.RemoveAll(f.staging()) // the next claim removes what this cannot
	}
	if f.ownsLock {
		f.lock.Release()
	}
}

// SetAsideWarning tells of the files that a commit renamed in dir.
func SetAsideWarning(dir string, names []string) string {
	const mostShown = 10
	if len(names) == 1 {
		return fmt.Sprintf("a file in %s was in the way, and is now %s", dir, names[0])
	}
	list := strings.Join(names[:min(len(names), mostShown)], ", ")
	if len(names) > mostShown {
		list += " and so on"
	}
	return fmt.Sprintf("%d files in %s were in the way and may be yours, so they are now %s", len(names), dir, list)
}
