package results

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// syncFile is a variable so that a test can see what is on the disk when.
var syncFile = (*os.File).Sync

// syncAll puts files and folders on the disk. It syncs many at once, so that they share the journal's commits.
func syncAll(paths ...string) error {
	const atOnce = 16
	var group errgroup.Group
	group.SetLimit(atOnce)
	for _, path := range paths {
		group.Go(func() error {
			file, err := os.Open(path)
			if errors.Is(err, fs.ErrPermission) {
				return nil // a folder that may be written but not listed
			} else if err != nil {
				return err
			}
			defer file.Close()
			// Some file systems have no sync for a folder.
			if err := syncFile(file); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
				return err
			}
			return nil
		})
	}
	return group.Wait()
}

// foldersOf lists dir, and each folder in it on the way to one of the names.
func foldersOf(dir string, names []string) []string {
	folders := map[string]bool{dir: true}
	for _, name := range names {
		for name = filepath.Dir(name); name != "."; name = filepath.Dir(name) {
			folders[filepath.Join(dir, name)] = true
		}
	}
	return sortedKeys(folders)
}
