package results

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// New files gather in stagingDir. Renaming it to landingDir is the moment that they are complete: only then
// is an earlier result touched, and whoever next opens the folder finishes a landing that a kill cut short.
const (
	ownPrefix  = ".rocelab-"
	stagingDir = ownPrefix + "staging"
	landingDir = ownPrefix + "landing"
	// manifestFile lists what rocelab wrote, and so all that it may ever remove.
	manifestFile = ownPrefix + "files"
)

// DefaultRoot holds the results folders that the user did not name.
const DefaultRoot = "results"

// Folder is an output folder that is being written. Nothing in it changes before Commit.
type Folder struct {
	// Path is the folder as the user named it.
	Path string
	// SetAside lists, after Commit, the new names of the user's own files that were in the way.
	SetAside []string

	lock    *os.File
	made    []string // folders that did not exist, outermost first
	extends bool
}

// Create claims a folder for results, which proves that it can be written. With force it may hold
// earlier results, which Commit replaces, and other files, which stay. The caller must call Close.
func Create(path string, force bool) (*Folder, error) {
	folder, err := claim(path)
	if err != nil {
		return nil, err
	}
	if err := folder.RequireEmpty(); err != nil && !force {
		folder.Close()
		return nil, err
	}
	return folder, nil
}

// RequireEmpty fails if the folder holds anything but the excepted names and what a killed run left.
func (f *Folder) RequireEmpty(except ...string) error {
	entries, err := os.ReadDir(f.Path)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ownPrefix) && !slices.Contains(except, entry.Name()) {
			return fmt.Errorf("%s already holds files; choose another --out, or add --force", f.Path)
		}
	}
	return err
}

// Remove removes the files that rocelab wrote in a results folder, and the folder if nothing else is in it.
func Remove(path string) error {
	folder, err := claim(path)
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := folder.Commit(); err != nil {
		return err
	}
	folder.made = []string{path}
	return os.Remove(filepath.Join(path, manifestFile))
}

// Extend claims a folder in order to add files, such as a report, to what it holds. The caller must call Close.
func Extend(path string) (*Folder, error) {
	folder, err := claim(path)
	if err == nil {
		folder.extends = true
	}
	return folder, err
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

func claim(path string) (*Folder, error) {
	folder := &Folder{Path: path}
	var err error
	if folder.made, err = makeFolders(path); err == nil {
		folder.lock, err = Lock(path)
	}
	if err == nil {
		err = folder.prepare()
	}
	if err != nil {
		folder.Close()
		return nil, cannotWrite(path, err)
	}
	return folder, nil
}

func (f *Folder) prepare() error {
	if _, err := land(f.Path); err != nil {
		return err
	}
	if err := os.RemoveAll(f.Staging()); err != nil {
		return err
	}
	_, err := makeFolders(f.Staging())
	return err
}

// Lock keeps other rocelab processes out of a folder until the returned file is closed, or the process dies.
func Lock(path string) (*os.File, error) {
	dir, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	// Other errors come from file systems that cannot lock a folder, such as NFS.
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, errors.Join(errors.New("another rocelab is writing there"), dir.Close())
	}
	return dir, nil
}

// cannotWrite leaves out the staging path, which would mean nothing to the user.
func cannotWrite(path string, err error) error {
	if errno, found := errors.AsType[syscall.Errno](err); found {
		err = errno
	}
	return fmt.Errorf("cannot write to %s: %w", path, err)
}

// Staging returns the folder for new files. Commit moves whatever it holds into place.
func (f *Folder) Staging() string { return filepath.Join(f.Path, stagingDir) }

// Write stages a file, whose name may include folders. The writer is buffered and keeps its first error.
// Several files may be written at once.
func (f *Folder) Write(name string, fill func(io.Writer) error) error {
	path := filepath.Join(f.Staging(), name)
	err := os.MkdirAll(filepath.Dir(path), 0o777)
	if err == nil {
		err = writeFile(path, fill)
	}
	if err != nil {
		return cannotWrite(filepath.Join(f.Path, name), err)
	}
	return nil
}

func writeFile(path string, fill func(io.Writer) error) error {
	const bufferSize = 64 << 10
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, bufferSize)
	return errors.Join(fill(out), out.Flush(), file.Close())
}

// Commit puts the staged files in place, summary.json last, and removes those of an earlier result.
func (f *Folder) Commit() error {
	err := f.seal()
	if err == nil {
		f.SetAside, err = land(f.Path)
	}
	if err != nil {
		return cannotWrite(f.Path, err)
	}
	f.made = nil
	return nil
}

func (f *Folder) seal() error {
	names, err := filesUnder(f.Staging())
	if err != nil {
		return err
	}
	if f.extends {
		names = append(names, readManifest(f.Path)...)
	}
	slices.Sort(names)
	manifest := strings.Join(slices.Compact(names), "\n") + "\n"
	if err := os.WriteFile(filepath.Join(f.Staging(), manifestFile), []byte(manifest), 0o666); err != nil {
		return err
	}
	giveTreeToCaller(f.Staging())
	return os.Rename(f.Staging(), filepath.Join(f.Path, landingDir))
}

// Close releases the folder. Without a Commit it leaves all as it was before. It may be called twice.
func (f *Folder) Close() {
	if f.lock != nil {
		_ = os.RemoveAll(f.Staging()) // the next claim removes what this cannot
		_ = f.lock.Close()
	}
	for _, path := range slices.Backward(f.made) {
		_ = os.Remove(path) // fails, rightly, unless the folder is empty
	}
	f.lock, f.made = nil, nil
}
