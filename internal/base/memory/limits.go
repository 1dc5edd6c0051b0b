package memory

import (
	"fmt"
	"io/fs"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// limit is one bound on the process's memory.
type limit struct {
	// name is a clause that gives the limit and its value, and remedy says how to raise it.
	name, remedy string
	// margin is the part of free that is kept for what is allocated between two looks, and for ending in good order.
	free, margin int64
}

func (l limit) spare() int64 { return l.free - l.margin }

// processLimits returns the rlimits that are set. They refuse a whole allocation at once, such as a large slice's
// growth, so their margins are wide.
func processLimits(root fs.FS, h heap) (limits []limit) {
	for _, r := range []struct {
		resource            int
		name, flag, counter string
		step                int64
	}{
		// Go maps 64 MiB at a time, and so does the C library for a new thread.
		{unix.RLIMIT_AS, "address space", "-v", "VmSize:", 160 * megabyte},
		{unix.RLIMIT_DATA, "data size", "-d", "VmData:", 32 * megabyte},
	} {
		var set unix.Rlimit
		if unix.Getrlimit(r.resource, &set) != nil || set.Cur > math.MaxInt64/2 {
			continue
		}
		limits = append(limits, limit{
			name:   fmt.Sprintf("the process's %s is limited to %s", r.name, size(int64(set.Cur))),
			remedy: fmt.Sprintf("raise \"ulimit %s\"", r.flag),
			free:   int64(set.Cur) - 1024*counter(read(root, "proc/self/status"), r.counter) + h.idle, margin: r.step + h.used/8,
		})
	}
	return limits
}

// sharedLimits returns those of the machine and of the process's cgroups, which other processes use up too.
func sharedLimits(root fs.FS, h heap) []limit {
	limits := cgroupLimits(root)
	if info := read(root, "proc/meminfo"); strings.Contains(info, "MemAvailable:") {
		free := 1024 * (counter(info, "MemAvailable:") + counter(info, "SwapFree:"))
		limits = append(limits, limit{
			name:   fmt.Sprintf("the machine has %s available of its %s", size(free), size(1024*(counter(info, "MemTotal:")+counter(info, "SwapTotal:")))),
			remedy: "end other programs, use a larger machine", free: free,
		})
	}
	for i := range limits {
		limits[i].margin = 16*megabyte + h.used/16
	}
	return limits
}

// cgroupFiles names what differs between the two versions (Documentation/admin-guide/cgroup-v2.rst and cgroup-v1/memory.rst).
type cgroupFiles struct{ limit, usage, statPrefix string }

// cgroupLimits returns the limit of the process's cgroup and of each one above it.
func cgroupLimits(root fs.FS) (limits []limit) {
	for line := range strings.Lines(read(root, "proc/self/cgroup")) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(rest, ":")
		mount, files := "sys/fs/cgroup", cgroupFiles{"memory.max", "memory.current", ""}
		if slices.Contains(strings.Split(controllers, ","), "memory") {
			mount, files = "sys/fs/cgroup/memory", cgroupFiles{"memory.limit_in_bytes", "memory.usage_in_bytes", "total_"}
		} else if controllers != "" {
			continue
		}
		// A container may have its own cgroup at the mount point, under a path that only the host has.
		for dir := path.Join(mount, group); strings.HasPrefix(dir, mount); dir = path.Dir(dir) {
			if l, found := files.read(root, dir); found {
				limits = append(limits, l)
			}
		}
	}
	return limits
}

func (f cgroupFiles) read(root fs.FS, dir string) (l limit, found bool) {
	// No limit is "max" in version 2, and nearly the largest number in version 1.
	most, err := strconv.ParseInt(read(root, path.Join(dir, f.limit)), 10, 64)
	if err != nil || most > math.MaxInt64/2 {
		return l, false
	}
	usage, _ := strconv.ParseInt(read(root, path.Join(dir, f.usage)), 10, 64)
	stat := read(root, path.Join(dir, "memory.stat"))
	// The kernel gives up cached files before it kills.
	cache := counter(stat, f.statPrefix+"active_file") + counter(stat, f.statPrefix+"inactive_file")
	return limit{
		name:   fmt.Sprintf("the cgroup is limited to %s (/%s)", size(most), path.Join(dir, f.limit)),
		remedy: "give the container or job more memory", free: most - usage + cache,
	}, true
}

// read returns nothing for a file that this machine does not have.
func read(root fs.FS, name string) string {
	text, _ := fs.ReadFile(root, name)
	return strings.TrimSpace(string(text))
}

// counter returns the number that follows a word, or 0.
func counter(text, word string) int64 {
	fields := strings.Fields(text)
	i := slices.Index(fields, word)
	if i < 0 || i+1 == len(fields) {
		return 0
	}
	number, _ := strconv.ParseInt(fields[i+1], 10, 64)
	return number
}
