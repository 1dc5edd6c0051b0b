package tests

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cilium/ebpf"
	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"

	"github.com/rocelab/rocelab/internal/base/testenv"
	netnslab "github.com/rocelab/rocelab/netns-lab"
)

// awaitThat polls a condition that must come true, and leaves ample time for a busy machine.
func awaitThat(t testing.TB, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// holdings are the kernel objects that one process has open, so that other labs on the machine do not matter.
type holdings struct {
	// namespaces are paths under /proc, valid while the process lives.
	namespaces     []string
	programs, maps []int
}

var bpfID = regexp.MustCompile(`(?m)^(prog|map)_id:\s*(\d+)`)

func holdingsOf(pid int) (h holdings) {
	home, _ := os.Readlink("/proc/self/ns/net")
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	for _, path := range descriptors {
		if target, _ := os.Readlink(path); strings.HasPrefix(target, "net:") && target != home {
			h.namespaces = append(h.namespaces, path)
		}
		info, _ := os.ReadFile(strings.Replace(path, "/fd/", "/fdinfo/", 1))
		if match := bpfID.FindSubmatch(info); match != nil {
			id, _ := strconv.Atoi(string(match[2]))
			if string(match[1]) == "prog" {
				h.programs = append(h.programs, id)
			} else {
				h.maps = append(h.maps, id)
			}
		}
	}
	return h
}

// watch returns a function that waits until all the holdings are gone. A namespace cannot be watched without
// keeping it alive, so each gets one end of a veth pair: the kernel removes the other end with it.
func (h holdings) watch(t testing.TB) (awaitGone func()) {
	t.Helper()
	observer, err := netnslab.Build([]string{"observer"}, nil, 1500)
	noError(t, err)
	noError(t, observer.Enter(0, func() error {
		for i, path := range h.namespaces {
			namespace, err := netns.GetFromPath(path)
			if err != nil {
				return err
			}
			witness := &netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: fmt.Sprint("witness", i)}, PeerName: "witness", PeerNamespace: netlink.NsFd(namespace)}
			if err := errors.Join(netlink.LinkAdd(witness), namespace.Close()); err != nil {
				return err
			}
		}
		return nil
	}))
	witnesses := func() (count int) {
		noError(t, observer.Enter(0, func() error {
			links, err := netlink.LinkList()
			if errors.Is(err, netlink.ErrDumpInterrupted) {
				count = -1
				return nil
			}
			for _, link := range links {
				if link.Type() == "veth" {
					count++
				}
			}
			return err
		}))
		return count
	}
	if count := witnesses(); count == 0 || count != len(h.namespaces) || len(h.programs) == 0 || len(h.maps) == 0 {
		t.Fatalf("%d witnesses for %+v", count, h)
	}
	return func() {
		t.Helper()
		defer func() { noError(t, observer.Close()) }()
		awaitThat(t, "the namespaces and their interfaces are gone", func() bool { return witnesses() == 0 })
		for _, id := range h.programs {
			awaitThat(t, "the BPF programs are gone", func() bool {
				next, err := ebpf.ProgramGetNextID(ebpf.ProgramID(id - 1))
				return errors.Is(err, os.ErrNotExist) || err == nil && int(next) != id
			})
		}
		for _, id := range h.maps {
			awaitThat(t, "the BPF maps are gone", func() bool {
				next, err := ebpf.MapGetNextID(ebpf.MapID(id - 1))
				return errors.Is(err, os.ErrNotExist) || err == nil && int(next) != id
			})
		}
	}
}

func scenarioFile(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "scenario.yaml")
	noError(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

// packetSockets counts them in a namespace. A datapath opens the last one as its last step.
func packetSockets(namespace string) (count int) {
	handle, err := netns.GetFromPath(namespace)
	if err != nil {
		return 0
	}
	defer func() { _ = handle.Close() }()
	scratch, err := netnslab.Build([]string{"scratch"}, nil, 1500)
	if err != nil {
		return 0
	}
	defer func() { _ = scratch.Close() }()
	_ = scratch.Enter(0, func() error {
		if netns.Set(handle) == nil {
			table, _ := os.ReadFile("/proc/thread-self/net/packet")
			count = strings.Count(string(table), "\n") - 1
		}
		return nil
	})
	return count
}

func TestAnEndedRunLeavesNothingInTheKernel(t *testing.T) {
	testenv.Root(t)
	const nodes = 3
	file := scenarioFile(t, "topology: {star: {hosts: 2, rate: 100Gbps, delay: 1us}}\nworkload: [{flow: {src: h0, dst: h1, size: 20GB}}]\n")
	for _, c := range []struct {
		datapath string
		signal   syscall.Signal
	}{{"xdp", syscall.SIGINT}, {"xdp", syscall.SIGKILL}, {"tc", syscall.SIGINT}, {"tc", syscall.SIGKILL}} {
		t.Run(c.datapath+" "+c.signal.String(), func(t *testing.T) {
			run := rocelab(t, "run", file, "--datapath", c.datapath, "--out", filepath.Join(t.TempDir(), "out"))
			noError(t, run.Start())
			var held holdings
			awaitThat(t, "the run has built its lab", func() bool {
				held = holdingsOf(run.Process.Pid)
				ready := len(held.namespaces) == nodes
				for _, namespace := range held.namespaces {
					ready = ready && packetSockets(namespace) == 1
				}
				return ready
			})
			awaitGone := held.watch(t)
			noError(t, run.Process.Signal(c.signal))
			if run.Wait() == nil {
				t.Error("the run ended with status 0")
			}
			awaitGone()
		})
	}
}
