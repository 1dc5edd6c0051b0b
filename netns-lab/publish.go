package netnslab

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// namesDir is where "ip netns" looks.
const namesDir = "/run/netns"

// Publish keeps each node's namespace alive as the file dir/NODE, and names it prefix+NODE for "ip netns".
// The folder must be the lab's own. Call Unpublish afterwards, also if Publish fails or is killed.
func (l *Lab) Publish(dir, prefix string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.MkdirAll(namesDir, 0o755)); err != nil {
		return err
	}
	for node, name := range l.names {
		if !filepath.IsLocal(name) || filepath.Base(prefix+name) != prefix+name {
			return fmt.Errorf("%q cannot name a namespace", prefix+name)
		}
		file := filepath.Join(dir, name)
		if err := os.WriteFile(file, nil, 0o400); err != nil {
			return err
		}
		if err := unix.Mount(fmt.Sprintf("/proc/self/fd/%d", int(l.namespaces[node])), file, "", unix.MS_BIND, ""); err != nil {
			return fmt.Errorf("mount the namespace of %s: %w", name, err)
		}
		// A symbolic link appears in one step and says whose it is, so Unpublish never takes a stranger's name.
		if err := os.Symlink(file, filepath.Join(namesDir, prefix+name)); errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("a network namespace named %s exists already", prefix+name)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// Unpublish removes the folder that Publish filled, and the names that lead into it. It can be repeated.
func Unpublish(dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	err = forEachFile(namesDir, func(name string) error {
		// What is no link has no target, and is not ours.
		if target, _ := os.Readlink(name); filepath.Dir(target) != dir {
			return nil
		}
		return os.Remove(name)
	})
	if err != nil {
		return err
	}
	err = forEachFile(dir, func(file string) error {
		// EINVAL means that nothing is mounted there.
		if err := unix.Unmount(file, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW); err != nil && err != unix.EINVAL {
			return fmt.Errorf("unmount %s: %w", file, err)
		}
		return os.Remove(file)
	})
	if err != nil {
		return err
	}
	return unlessMissing(os.Remove(dir))
}

func forEachFile(dir string, f func(path string) error) error {
	entries, err := os.ReadDir(dir)
	errs := []error{unlessMissing(err)}
	for _, entry := range entries {
		errs = append(errs, unlessMissing(f(filepath.Join(dir, entry.Name()))))
	}
	return errors.Join(errs...)
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
