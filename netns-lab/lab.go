// Package netnslab builds a network of namespaces joined by veth pairs, and removes it.
//
// A lab is anonymous: only this process's descriptors keep it alive, so nothing is left however
// the process ends. Publish gives its namespaces names that outlive the process.
package netnslab

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"

	"github.com/vishvananda/netns"
)

// Link joins two nodes, given by index. Link i has the port 2i in node A and the port 2i+1 in node B.
type Link struct{ A, B int }

// Lab is a namespace per node and a veth pair per link. It has no route to the outside.
type Lab struct {
	names      []string
	namespaces []netns.NsHandle
	// ports holds each node's ports, which are eth0, eth1 and so on.
	ports [][]int
}

// FirstIfindex is the interface index of port 0, and the other ports follow it.
// Indexes are unique in the whole lab, so one BPF program can serve every port.
const FirstIfindex = 16

// Build makes the named nodes and their links, with every interface up and silent.
// The MTU counts the bytes after the Ethernet header.
func Build(nodes []string, links []Link, mtu int) (*Lab, error) {
	lab := &Lab{names: nodes, ports: make([][]int, len(nodes))}
	for i, link := range links {
		if min(link.A, link.B) < 0 || max(link.A, link.B) >= len(nodes) || link.A == link.B {
			return nil, fmt.Errorf("link %d joins %d and %d, which are not two of the %d nodes", i, link.A, link.B, len(nodes))
		}
		lab.ports[link.A] = append(lab.ports[link.A], 2*i)
		lab.ports[link.B] = append(lab.ports[link.B], 2*i+1)
	}
	err := awayFromHome(func() error {
		if err := lab.addNamespaces(); err != nil {
			return err
		}
		return lab.addLinks(links, mtu)
	})
	if err != nil {
		return nil, errors.Join(err, lab.Close())
	}
	return lab, nil
}

func (l *Lab) addNamespaces() error {
	for _, name := range l.names {
		namespace, err := netns.New()
		if err != nil {
			return fmt.Errorf("make the namespace of %s: %w", name, err)
		}
		l.namespaces = append(l.namespaces, namespace)
		// IPv6 would send stray frames from every port.
		if err := setSysctl("ipv6/conf/default/disable_ipv6", "1"); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// Enter calls f on a thread that is in the node's namespace. Sockets that f opens stay in that
// namespace and keep it alive. Goroutines that f starts are not in it.
func (l *Lab) Enter(node int, f func() error) error {
	return awayFromHome(func() error {
		if err := netns.Set(l.namespaces[node]); err != nil {
			return fmt.Errorf("enter the namespace of %s: %w", l.names[node], err)
		}
		return f()
	})
}

// Close lets go of the namespaces. The kernel removes each, with its interfaces, once no name,
// socket or process holds it.
func (l *Lab) Close() error {
	var errs []error
	for _, namespace := range l.namespaces {
		errs = append(errs, namespace.Close())
	}
	l.namespaces = nil
	return errors.Join(errs...)
}

// awayFromHome calls f on a thread whose network namespace it may change.
func awayFromHome(f func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		home, err := netns.Get()
		if err != nil {
			runtime.UnlockOSThread()
			done <- fmt.Errorf("open this thread's namespace: %w", err)
			return
		}
		err = f()
		// A thread that cannot go home stays locked, and so ends with this goroutine.
		if netns.Set(home) == nil {
			runtime.UnlockOSThread()
		}
		done <- errors.Join(err, home.Close())
	}()
	return <-done
}

// setSysctl changes a setting of the calling thread's network namespace.
func setSysctl(path, value string) error {
	return os.WriteFile("/proc/sys/net/"+path, []byte(value), 0)
}
