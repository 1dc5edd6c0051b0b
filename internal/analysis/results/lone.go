package results

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// sumAttribute stands in for the manifest of a file outside any results folder, such as a live lab's capture.
const sumAttribute = "user.rocelab.sha256"

// FinishFile syncs a file that rocelab wrote outside a results folder, and notes its SHA-256 for FreeName.
func FinishFile(file *os.File, sum []byte) error {
	_ = unix.Fsetxattr(int(file.Fd()), sumAttribute, hex.AppendEncode(nil, sum), 0) // without it the file counts as the user's
	return errors.Join(syncFile(file), syncAll(filepath.Dir(file.Name())))
}

// FreeName removes a file that is as FinishFile left it. It renames any other, and returns the new name.
func FreeName(path string) (aside string, err error) {
	noted := make([]byte, 2*sha256.Size)
	if _, err := unix.Getxattr(path, sumAttribute, noted); err == nil {
		if sum, err := sumOf(path); err == nil && sum == string(noted) {
			return "", os.Remove(path)
		}
	}
	root, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return "", err
	}
	l := landing{root: root}
	err = l.putAside(filepath.Base(path))
	return filepath.Join(root.Name(), l.setAside[0]), errors.Join(err, root.Close())
}
