package memory

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rocelab/rocelab/internal/base/exit"
)

func TestTheLimitsOfCgroupsAndTheMachine(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		free  int64
		words string
	}{
		"version 2, set on a parent": {map[string]string{
			"proc/self/cgroup":                  "0::/job/step\n",
			"sys/fs/cgroup/job/step/memory.max": "max\n",
			"sys/fs/cgroup/job/memory.max":      "500000000\n",
			"sys/fs/cgroup/job/memory.current":  "400000000\n",
			"sys/fs/cgroup/job/memory.stat":     "anon 1\nfile 90000000\ninactive_file 20000000\nactive_file 3000000\n",
		}, 123 * megabyte, "500 MB (/sys/fs/cgroup/job/memory.max)"},
		"version 1, in a container that sees the host's path": {map[string]string{
			"proc/self/cgroup":                           "5:cpu,cpuacct:/docker/1\n4:memory:/docker/1\n0::/\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "2000000000\n",
			"sys/fs/cgroup/memory/memory.usage_in_bytes": "1500000000\n",
			"sys/fs/cgroup/memory/memory.stat":           "inactive_file 1\ntotal_inactive_file 7000000\ntotal_active_file 0\n",
		}, 507 * megabyte, "2.0 GB (/sys/fs/cgroup/memory/memory.limit_in_bytes)"},
		"the machine, with a cgroup that has no limit": {map[string]string{
			"proc/self/cgroup":                           "4:memory:/\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "9223372036854771712\n",
			"proc/meminfo":                               "MemTotal: 8000000 kB\nMemFree: 5 kB\nMemAvailable: 300000 kB\nSwapTotal: 1000000 kB\nSwapFree: 200000 kB\n",
		}, 512 * megabyte, "512 MB available of its 9.2 GB"},
	} {
		root := fstest.MapFS{}
		for file, text := range c.files {
			root[file] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := sharedLimits(root, heap{}); len(got) != 1 || got[0].free != c.free || !strings.Contains(got[0].name, c.words) {
			t.Errorf("%s: %+v, want %d free and %q", name, got, c.free, c.words)
		}
	}
	if got := sharedLimits(fstest.MapFS{}, heap{}); len(got) > 0 {
		t.Errorf("with no /proc: %+v", got)
	}
}

func TestRequireRefusesOnlyWhatCannotFit(t *testing.T) {
	if err := Require("a little", 2*megabyte); err != nil {
		t.Error(err)
	}
	if err := Require("a petabyte", 1e15); exit.Status(err) != exit.StatusLacking || !strings.Contains(err.Error(), "needed for a petabyte") {
		t.Errorf("status %d: %v", exit.Status(err), err)
	}
}
