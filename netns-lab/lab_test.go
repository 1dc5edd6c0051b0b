package netnslab_test

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rocelab/rocelab/internal/base/testenv"
	netnslab "github.com/rocelab/rocelab/netns-lab"
)

func build(t *testing.T) *netnslab.Lab {
	t.Helper()
	testenv.Root(t)
	lab, err := netnslab.Build([]string{"h0", "s0", "h1"}, []netnslab.Link{{A: 0, B: 1}, {A: 2, B: 1}, {A: 1, B: 2}}, 9100)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = lab.Close() })
	return lab
}

func TestPortsAreNumberedAcrossTheLab(t *testing.T) {
	lab := build(t)
	for node, want := range []map[string]int{{"eth0": 0}, {"eth0": 1, "eth1": 3, "eth2": 4}, {"eth0": 2, "eth1": 5}} {
		got := map[string]int{}
		err := lab.Enter(node, func() error {
			interfaces, err := net.Interfaces()
			for _, i := range interfaces {
				if i.Flags&net.FlagUp != 0 && i.MTU == 9100 {
					got[i.Name] = i.Index - netnslab.FirstIfindex
				}
			}
			return err
		})
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("node %d: %v\n%s", node, err, diff)
		}
	}
}

func TestBadLinksAreRefused(t *testing.T) {
	for _, link := range []netnslab.Link{{A: 0, B: 0}, {A: 0, B: 2}, {A: -1, B: 1}} {
		if _, err := netnslab.Build([]string{"a", "b"}, []netnslab.Link{link}, 1500); err == nil || !strings.Contains(err.Error(), "link 0") {
			t.Errorf("%+v: got %v", link, err)
		}
	}
}

func TestPublishedNamesWorkWithIPAndGoAway(t *testing.T) {
	lab, ip := build(t), testenv.Program(t, "ip")
	dir, prefix := filepath.Join(t.TempDir(), "netns"), fmt.Sprintf("publish%d-", os.Getpid())
	t.Cleanup(func() { _ = netnslab.Unpublish(dir) })
	if err := lab.SetAddress(2, netip.MustParsePrefix("198.18.0.2/15"), net.HardwareAddr{2, 0, 198, 18, 0, 2}); err != nil {
		t.Fatal(err)
	}
	if err := lab.Publish(dir, prefix); err != nil {
		t.Fatal(err)
	}
	_ = lab.Close()

	// A second lab can neither take the names nor remove them.
	otherDir := filepath.Join(t.TempDir(), "netns")
	if err := build(t).Publish(otherDir, prefix); err == nil || !strings.Contains(err.Error(), "exists already") {
		t.Errorf("publishing the same names again: %v", err)
	}
	if err := netnslab.Unpublish(otherDir); err != nil {
		t.Error(err)
	}

	routes, err := exec.Command(ip, "netns", "exec", prefix+"h1", ip, "route").CombinedOutput()
	if text := string(routes); err != nil || strings.Count(text, "nexthop") != 2 || strings.Contains(text, "default") {
		t.Errorf("routes of a host with two ports: %v\n%s", err, text)
	}
	for range 2 {
		if err := netnslab.Unpublish(dir); err != nil {
			t.Error(err)
		}
	}
	names, _ := filepath.Glob("/run/netns/" + prefix + "*")
	if _, err := os.Stat(dir); err == nil || len(names) > 0 {
		t.Errorf("the folder or the names %v remain", names)
	}
}

func BenchmarkBuild128Hosts(b *testing.B) {
	testenv.Root(b)
	nodes := make([]string, 144)
	var links []netnslab.Link
	for host := range 128 {
		links = append(links, netnslab.Link{A: host, B: 128 + host/16})
	}
	for i := range 64 {
		links = append(links, netnslab.Link{A: 128 + i/8, B: 136 + i%8})
	}
	for b.Loop() {
		lab, err := netnslab.Build(nodes, links, 1500)
		if err != nil {
			b.Fatal(err)
		}
		_ = lab.Close()
	}
}
