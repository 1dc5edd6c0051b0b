package results

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
)

// GiveToCaller makes a file that this process created belong to the user who called sudo, if one did.
// Some file systems have no owners, so a failure is no reason to lose a result.
func GiveToCaller(path string) {
	user, userErr := strconv.Atoi(os.Getenv("SUDO_UID"))
	group, groupErr := strconv.Atoi(os.Getenv("SUDO_GID"))
	if os.Geteuid() == 0 && userErr == nil && groupErr == nil {
		_ = os.Lchown(path, user, group)
	}
}

func giveTreeToCaller(dir string) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		GiveToCaller(path)
		return err
	})
}

// MakeFolder is os.MkdirAll, with the new folders given to the user who called sudo.
func MakeFolder(path string) error {
	if _, err := makeFolders(path); err != nil {
		return cannotWrite(path, err)
	}
	return nil
}

// makeFolders returns the folders that it had to make, outermost first.
func makeFolders(path string) (made []string, err error) {
	path = filepath.Clean(path)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || path == filepath.Dir(path) {
		return nil, err
	}
	if made, err = makeFolders(filepath.Dir(path)); err != nil {
		return made, err
	}
	if err := os.Mkdir(path, 0o777); errors.Is(err, fs.ErrExist) {
		return made, nil // another process was quicker
	} else if err != nil {
		return made, err
	}
	GiveToCaller(path)
	return append(made, path), nil
}
