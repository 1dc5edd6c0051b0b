package live

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"runtime"
	"slices"

	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"

	"github.com/rocelab/rocelab/internal/base/exit"
	"github.com/rocelab/rocelab/internal/base/param"
	"github.com/rocelab/rocelab/internal/spec/topology"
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
	for _, file := range []string{hostsFile, nsswitchFile} {
		if err := unix.Mount(f.Path(file), "/etc/"+file, "", unix.MS_BIND, ""); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("mount /etc/%s: %w", file, err)
		}
	}
	// sysfs lists the interfaces of whoever mounted it.
	if unix.Unmount("/sys", unix.MNT_DETACH) == nil {
		if err := unix.Mount("sysfs", "/sys", "sysfs", 0, ""); err != nil {
			return fmt.Errorf("mount /sys: %w", err)
		}
	}
	return unix.Sethostname([]byte(node))
}

var hostsRule = regexp.MustCompile(`(?m)^\s*hosts\s*:.*$`)

// writeNames writes the files through which the hosts' names resolve. The machine's own rule may ask a
// service first, which does not see the lab's file.
func (f Folder) writeNames(g *topology.Graph) error {
	hosts := []byte("127.0.0.1 localhost\n::1 localhost\n")
	for _, host := range g.Hosts {
		hosts = fmt.Appendf(hosts, "%v %s\n", g.Address(host), g.Nodes[host].Name)
	}
	rules, _ := os.ReadFile("/etc/" + nsswitchFile) // without one, nothing is mounted there
	for file, text := range map[string][]byte{hostsFile: hosts, nsswitchFile: append(hostsRule.ReplaceAll(rules, nil), "\nhosts: files\n"...)} {
		if err := os.WriteFile(f.Path(file), text, 0o644); err != nil {
			return err
		}
		// Programs that give up root must still read it, whatever the umask.
		if err := os.Chmod(f.Path(file), 0o644); err != nil {
			return err
		}
	}
	return nil
}
