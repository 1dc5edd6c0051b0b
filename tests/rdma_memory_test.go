package tests

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rocelab/rocelab/internal/base/testenv/guest"
)

var pinningCases = []string{
	"unmapped", "mapped-over", "raw-calls", "partly-unmapped", "moved", "discarded", "heap-shrunk", "freed", "forked", "replaced-by-exec",
	"shared-memory", "shared-file", "private-file", "mixed-mappings", "read-only", "static-with-threads", "private-file-with-threads",
	"huge", "many", "unprivileged",
}

func TestARegionIsThePagesThatWereRegistered(t *testing.T) {
	l, pinning := upLab(t), compileRDMA(t, "pinning")
	for _, name := range pinningCases {
		t.Run(name, func(t *testing.T) {
			program := l.in("h0", pinning, name)
			program.Dir = t.TempDir()
			succeed(t, program)
		})
	}
}

// Linux 6.1 pins no page of a file. ramfs stands in for a disk, as its pages are not shared memory.
func TestARegionIsItsPagesOnDebiansKernel(t *testing.T) {
	said := guest.Run(t, `set -e
uname -sr; rmmod rdma_rxe
mkdir -p /disk /var/cache; mount -t ramfs disk /disk; cp pinning /disk; cd /disk
ip link add eth0 type veth; ip address add 198.18.0.1/24 dev eth0
for name in lo eth0 $(ls /sys/class/net); do ip link set $name up; done
/files/rocelab agent --interface eth0 -- sh -ec 'for name in `+strings.Join(pinningCases, " ")+`; do ./pinning $name; echo passed $name; done'`,
		binary(t), compileRDMA(t, "pinning"))
	if strings.Count(said, "passed ") != len(pinningCases) || strings.Contains(said, "Linux 6.1.") != strings.Contains(said, "other threads") {
		t.Error(said)
	}
}

func TestMemoryThatCannotBePinnedIsRefusedWithTheCause(t *testing.T) {
	near, _ := cable(t)
	pinning := compileRDMA(t, "pinning")
	agent, forbidding := []string{binary(t), "agent", "--interface", "eth0", "--"}, []string{pinning, "without-io-uring"}
	for cause, line := range map[string][]string{
		"seccomp filter or sysctl kernel.io_uring_disabled": slices.Concat(agent, forbidding, []string{pinning, "refused"}),
		`"ulimit -l"`: slices.Concat(agent, []string{pinning, "unprivileged"}),
	} {
		if result := invoke(t, inNamespace(t, near, line...)); result.status != 0 || !strings.Contains(result.stderr, cause) {
			t.Errorf("want %s: %+v", cause, result)
		}
	}
}

// Numbers that count up from anywhere, or that start alike, make some step twice.
func TestKeysAndQueuePairNumbersFollowNoPattern(t *testing.T) {
	near, _ := cable(t)
	pinning := compileRDMA(t, "pinning")
	var keys, numbers []uint32
	for range 2 {
		var lastKey, lastNumber uint32
		for line := range strings.Lines(succeed(t, inNamespace(t, near, binary(t), "agent", "--interface", "eth0", "--", pinning, "numbers"))) {
			var key, number uint32
			_, err := fmt.Sscan(line, &key, &number)
			noError(t, err)
			keys, numbers = append(keys, key-lastKey), append(numbers, number-lastNumber)
			lastKey, lastNumber = key, number
		}
	}
	for name, steps := range map[string][]uint32{"keys": keys, "queue pair numbers": numbers} {
		// One repeat is allowed, which leaves a chance of under one in a billion of a false alarm.
		if len(slices.Compact(slices.Sorted(slices.Values(steps)))) < 7 {
			t.Errorf("the steps between %s are %#x", name, steps)
		}
	}
	if !slices.ContainsFunc(keys, func(step uint32) bool { return min(step, -step) >= 1<<24 }) {
		t.Errorf("the keys use few of their bits: %#x", keys)
	}
}
