package live

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"

	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"

	"github.com/rocelab/rocelab/internal/exit"
	"github.com/rocelab/rocelab/internal/param"
	"github.com/rocelab/rocelab/internal/topology"
)

// Inside calls f on a thread that has a node's network, host name and view of /sys, and in which the
// lab's host names resolve. Programs that f starts inherit all that. The thread ends with f.
func (f Folder) Inside(node string, run func() error) error {
	if !f.listening() {
		return f.absent()
	}
	namespace, err := f.openNamespace(node)
	if err != nil {
		return err
	}
	defer func() { _ = namespace.Close() }()
	return onDisposableThread(func() error {
		if err := f.enter(node, namespace); err != nil {
			return exit.Lacking(fmt.Errorf("enter %s: %w", node, err))
		}
		return run()
	})
}

// onDisposableThread calls f on a thread that no other goroutine will use.
func onDisposableThread(f func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != unix.Getpid() {
			done <- f()
			return
		}
		// The main thread never ends, and /proc/self shows its namespaces. Holding it makes Go choose another.
		defer runtime.UnlockOSThread()
		done <- onDisposableThread(f)
	}()
	return <-done
}

func (f Folder) openNamespace(node string) (netns.NsHandle, error) {
	entries, err := os.ReadDir(f.Path(namespacesDir))
	if err != nil {
		return netns.None(), err
	}
	var nodes []string
	for _, entry := range entries {
		nodes = append(nodes, entry.Name())
	}
	if !slices.Contains(nodes, node) {
		return netns.None(), exit.BadInput(fmt.Errorf("the lab %q has no node %q; %s", f.name, node, param.Suggest(node, nodes)))
	}
	return netns.GetFromPath(f.Path(namespacesDir + "/" + node))
}

func (f Folder) enter(node string, namespace netns.NsHandle) error {
	if err := netns.Set(namespace); err != nil {
		return err
	}
	if err := unix.Unshare(unix.CLONE_NEWNS | unix.CLONE_NEWUTS); err != nil {
		return err
	}
	// Without this the mounts below would show on the whole machine.
	if err := unix.Mount("", "/", "", unix.MS_SLAVE|unix.MS_REC, ""); err != nil {
		return fmt.Errorf("make mounts private: %w", err)
	}
	if err := unix.Mount(f.Path(hostsFile), "/etc/hosts", "", unix.MS_BIND, ""); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("mount /etc/hosts: %w", err)
	}
	// sysfs lists the interfaces of whoever mounted it.
	if unix.Unmount("/sys", unix.MNT_DETACH) == nil {
		if err := unix.Mount("sysfs", "/sys", "sysfs", 0, ""); err != nil {
			return fmt.Errorf("mount /sys: %w", err)
		}
	}
	return unix.Sethostname([]byte(node))
}

func (f Folder) writeHosts(g *topology.Graph) error {
	text := []byte("127.0.0.1 localhost\n::1 localhost\n")
	for _, host := range g.Hosts {
		text = fmt.Appendf(text, "%v %s\n", g.Address(host), g.Nodes[host].Name)
	}
	// Programs that give up root must still read it, whatever the umask.
	return errors.Join(os.WriteFile(f.Path(hostsFile), text, 0o644), os.Chmod(f.Path(hostsFile), 0o644))
}
